"""Cuts a long text into passages, at the ends of sentences where it can."""

from collections.abc import Sequence

Span = tuple[int, int]

SENTENCE_ENDS = ".!?…।。！？"
IN_WORD, BETWEEN_WORDS, BETWEEN_SENTENCES = range(3)


def split(text: str, tokens: Sequence[Span], size: int) -> list[Span]:
    """Returns character spans of at most `size` tokens that together cover every token.

    No span has under a third of `size`: a scrap of text is close to every query.
    """
    breaks = [_break_before(text, tokens, position) for position in range(len(tokens))]

    def best_break(first: int, last: int) -> int:
        return max(range(first, last + 1), key=lambda position: (breaks[position], position))

    least = size // 3
    spans = []
    start = 0
    while len(tokens) - start > size:
        end = best_break(start + size // 2, start + size)
        spans.append((tokens[start][0], tokens[end - 1][1]))
        # A sentence that had to be cut is carried over in part, so no phrase is only seen halved.
        whole = breaks[end] == BETWEEN_SENTENCES
        start = end if whole else best_break(end - size // 4, end - size // 8)
    if spans and len(tokens) - start < least:
        start = best_break(len(tokens) - size, len(tokens) - least)
    return [*spans, (tokens[start][0], tokens[-1][1])]


def _break_before(text: str, tokens: Sequence[Span], position: int) -> int:
    if position == 0:
        return BETWEEN_SENTENCES
    end, start = tokens[position - 1][1], tokens[position][0]
    # Some tokenizers count a word's leading space as part of the word.
    gap, last = text[end : start + 1], text[end - 1 : end]
    spaced = any(character.isspace() for character in gap)
    if "\n" in gap or (last in SENTENCE_ENDS and (spaced or not last.isascii())):
        return BETWEEN_SENTENCES
    return BETWEEN_WORDS if spaced else IN_WORD
