"""Cuts a text into statements: sentences, and the clauses of "but" and run-on sentences."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from math import ceil

import regex

from search.encoders.chunker import Span
from search.query import keywords
from search.statements.tone import VERDICTS

ABBREVIATIONS = "mr|mrs|ms|dr|st|rs|vs|approx|ref|ave|apt|dept|inc|ltd|e\\.g|i\\.e|a\\.m|p\\.m"
# With a capital, these start a sentence even after no full stop, as where a title runs into a text.
OPENERS = (
    "The|This|That|These|There|It|We|They|You|He|She|My|Our|Your|When|After|While|If|What|Why|How"
    "|Having|Just|Very|Would|Will|Was|Had|Have|Please"
)
# Each pattern ends where the next statement starts.
SENTENCE = regex.compile(
    rf"""
    \.(?<!\b(?:(?i:{ABBREVIATIONS})|\p{{Lu}})\.)(?<!(?:^|\n)\d\d?\.)(?!\s\d(?<=(?i:\bno)\.\s\d))
        ["'”’)]*\s+                             # A full stop, but not that of Mr., J., 1. or no. 5
    | (?<![!?…;؟])[!?…;؟]++["'”’)]*+\s+
    | (?:[!?…]|\.\.)(?=\p{{L}})(?<!/\S{{0,200}})  # The space was left out, and it is no link
    | \.(?=\p{{Lu}}\p{{Ll}}|I\s)(?<=\p{{Ll}}\p{{Ll}}\.)
    | \s(?=(?:{OPENERS})\s\p{{Ll}})(?<=\p{{Ll}}{{3}}\s)(?<!\b(?:and|for|from|with|called|named)\s)
    | [।॥。！？；]+[」』”）]*
    | \n(?!\p{{Ll}}(?<=[^\n]{{55}}\n.))         # Unless a mail program has wrapped the line
    """,
    regex.VERBOSE,
)
CONTRAST = regex.compile(
    r"""
    \s(?=(?:but|however|although|whereas|except\sthat|lekin|magar|aber|pero|mais|maar|но
        |लेकिन|मगर|परंतु|परन्तु|किंतु|किन्तु|पण|하지만|그런데|그러나)[\s,])
        (?<!\b(?:nothing|anything|everything|all|help|none|choice|option)\s)
    | ,\s(?=(?:though|yet|while|except|unfortunately|sadly|par|पर)\s)
    | (?=但是|可是|不过|不過|然而|しかし|แต่(?!ละ|ง)) | ，(?=但|就是)
    | (?:ですが|ますが|したが|だが|けど|けれど)、 | 지만\s
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
CLAUSE = regex.compile(
    r"""
    ,\s | [，、،] | \s[-–—]+\s
    | \s(?=(?:and|&|so|plus|aur|और|आणि)\s(?:i|we|they|it|he|she|you|there|nobody|no\sone|now|then
        |(?:the|my|our|their)\s(?:\w+\s){1,2}(?:is|was|are|were|has|had|keeps|never))\b)
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
# In scripts without spaces, two or three letters say about as much as a word.
WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,4}"
    r"|[^\s\p{P}\p{Han}\p{Hiragana}\p{Katakana}][^\s\p{Han}\p{Hiragana}\p{Katakana}]{0,39}"
)
TRIMMED = regex.compile(r"(?:-(?=\d)|[^\s,，、;；•*–—-])(?:.*[^\s,，、;；–—-])?", regex.DOTALL)
LETTER = regex.compile(r"\p{L}")
# In words. A shorter clause says too little by itself, and a longer statement too much.
MIN_CLAUSE = 3
LONGEST = 40


def split(text: str) -> list[Span]:
    """Return the spans of the statements, in order. Together they hold every word of the text."""
    spans = [(0, len(text))]
    for pattern, least in [(SENTENCE, 0), (CONTRAST, 1), (CLAUSE, MIN_CLAUSE)]:
        spans = [part for span in spans for part in _cut(text, span, pattern, least)]
    spans = [part for span in _with_letters(text, spans) for part in _shortened(text, span)]
    trimmed = [match.span() for span in spans if (match := TRIMMED.search(text, *span))]
    if not trimmed and text.strip():
        return [(0, len(text))]
    return trimmed


def _cut(text: str, span: Span, pattern: regex.Pattern[str], least: int) -> Iterable[Span]:
    """Cut a span at each match that leaves enough on both sides."""
    start, end = span
    cuts = [start]
    for match in pattern.finditer(text, start, end):
        position = match.end()
        if cuts[-1] < position < end and all(
            _stands_alone(text, side, least) for side in [(cuts[-1], position), (position, end)]
        ):
            cuts.append(position)
    return pairwise([*cuts, end])


def _stands_alone(text: str, span: Span, least: int) -> bool:
    """Return whether a span has `least` words, or is a verdict such as "great food"."""
    words = [word[0].lower().strip(",.!") for word in islice(WORD.finditer(text, *span), least)]
    if len(words) == least:
        return True
    subjects = [word for word in words if word not in VERDICTS and word not in keywords.STOPWORDS]
    return len(subjects) == 1 and any(word in VERDICTS for word in words)


def _with_letters(text: str, spans: list[Span]) -> list[Span]:
    """Join each span that is only a number or an emoji to its neighbour."""
    joined: list[Span] = []
    previous_has_letters = True
    for start, end in spans:
        has_letters = bool(LETTER.search(text, start, end))
        if joined and not (has_letters and previous_has_letters):
            joined[-1] = joined[-1][0], end
            previous_has_letters |= has_letters
        else:
            joined.append((start, end))
            previous_has_letters = has_letters
    return joined


def _shortened(text: str, span: Span) -> Iterator[Span]:
    """Cut a long run of words with no break in it into equal parts."""
    start, end = span
    starts = [word.start() for word in WORD.finditer(text, start, end)] if end - start > 80 else []
    parts = ceil(len(starts) / LONGEST)
    yield from pairwise([start, *(starts[n * len(starts) // parts] for n in range(1, parts)), end])
