"""Cuts a record's text into plain and marked pieces, for a template to escape."""

from typing import NamedTuple

from search import wording
from search.encoders.splitting import Span


class Piece(NamedTuple):
    text: str
    marked: bool


def words(text: str, query: str) -> list[Piece]:
    """Marks the query's words, in any of their forms."""
    wanted = set(wording.stems(wording.keywords(query)))
    codes = set(wording.codes(query))
    spans = []
    for term in wording.TERM.finditer(text):
        if term[0].lower() in codes:
            spans.append(term.span())
            continue
        found = list(wording.WORD.finditer(text, *term.span()))
        stems = wording.stems(word[0].lower() for word in found)
        spans += [word.span() for word, stem in zip(found, stems, strict=True) if stem in wanted]
    return pieces(text, spans)


def pieces(text: str, spans: list[Span]) -> list[Piece]:
    cuts = [0, *(edge for span in spans for edge in span), len(text)]
    found = (Piece(text[cuts[n] : cuts[n + 1]], n % 2 == 1) for n in range(len(cuts) - 1))
    return [piece for piece in found if piece.text]


def around_words(text: str, span: Span, query: str, width: int = 600) -> Span:
    """For a keyword match: `span` if the query's rarest-looking word is in it, else its place."""
    terms = sorted(wording.codes(query) or wording.terms(query), key=len, reverse=True)
    lowered = text.lower()
    for term in terms:
        if term in lowered[span[0] : span[1]]:
            break
        if (position := lowered.find(term)) >= 0:
            start = text.rfind(" ", 0, max(position - width // 3, 0)) + 1
            end = text.find(" ", position + width * 2 // 3)
            return max(start, position - width), min(
                end if end > 0 else len(text), position + width
            )
    return span
