"""Cuts a record's text into plain and marked pieces, for a template to escape."""

from typing import NamedTuple

from search.encoders.chunker import Span
from search.index import terms
from search.query import keywords


class Piece(NamedTuple):
    text: str
    marked: bool


def words(text: str, query: str) -> list[Piece]:
    """Return the text in pieces, with the query's words marked in any of their forms."""
    return pieces(text, word_spans(text, query))


def word_spans(text: str, query: str) -> list[Span]:
    """Return where the text has the query's words and codes, in order and without overlaps."""
    wanted = [term for term in keywords.terms(query) if term not in keywords.STOPWORDS]
    tokens = list(terms.TOKEN.finditer(text))
    stems = ["".join(terms.phrase(token[0])) for token in tokens]
    spans = [
        (tokens[position].start(), tokens[position + len(phrase) - 1].end())
        for term in wanted
        for phrase in terms.spellings(term)
        for position, stem in enumerate(stems)
        if stem == phrase[0] and stems[position : position + len(phrase)] == phrase
    ]
    # A code that the text writes with separators, and the query without.
    codes = {"".join(terms.tokens(code)) for code in keywords.codes(query)}
    found = list(keywords.TERM.finditer(text)) if codes else []
    spans += [term.span() for term in found if "".join(terms.tokens(term[0])) in codes]
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def pieces(text: str, spans: list[Span]) -> list[Piece]:
    """Return the text in pieces, with these spans marked."""
    cuts = [0, *(edge for span in spans for edge in span), len(text)]
    found = (Piece(text[cuts[n] : cuts[n + 1]], n % 2 == 1) for n in range(len(cuts) - 1))
    return [piece for piece in found if piece.text]
