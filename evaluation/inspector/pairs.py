"""Compares a search with a piece of feedback, statement by statement and token by token."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Vectors
from evaluation.inspector import layers
from evaluation.inspector.tokens import Kind, Passage, Token, Vocabulary
from feedback.models import Feedback
from search.encoders.local import LocalEncoder
from search.encoders.spec import ModelSpec
from search.index.spaces import Space
from search.models import Deployment
from search.query.matcher import Matcher
from search.query.options import Options
from search.query.ranking import Ranking
from search.statements import examples, readers, records
from search.statements.tone import TONES, Tone
from search.web import highlights

# A heat map is wider than any screen beyond this.
QUERY_TOKENS = 32
SHADES = 9


class Cell(NamedTuple):
    similarity: float
    shade: int


@dataclass(frozen=True)
class HeatMap:
    columns: list[Token]
    rows: list[tuple[Token, list[Cell]]]


class Statement(NamedTuple):
    """A statement of the feedback."""

    passage: Passage
    start: int
    end: int
    tone: Tone | None
    similarity: float | None
    words: list[str]  # The search's words that it has.


def inspect(
    deployment: Deployment,
    encoder: LocalEncoder,
    query: str,
    options: Options,
    feedback: Feedback | str,
    part: int | None,
) -> dict[str, Any]:
    """Returns the tokens, statements and heat maps of a search and a piece of feedback.

    The maps are of statement number `part`, by default the one that the search shows.
    """
    vocabulary, spec, space = Vocabulary(encoder), encoder.spec, Space(deployment)
    matcher = Matcher(space, query, options) if query else None
    query_passages = vocabulary.passages(matcher.encoded_text, spec.query_prefix) if matcher else []
    statements = _statements(deployment, encoder, feedback, matcher)
    passages = query_passages + [each.passage for each in statements]
    found: dict[str, Any] = {
        "query_passages": query_passages,
        "statements": statements,
        "unknown": sum(token.kind is Kind.UNKNOWN for each in passages for token in each.tokens),
    }
    if not matcher or not statements:
        return found
    best = max(statements, key=lambda each: each.similarity or 0)
    if isinstance(feedback, Feedback) and (result := Ranking(matcher).result_for(feedback.pk)):
        best = next((each for each in statements if each.start == result.span[0]), best)
        found["result"] = result
    shown = statements[part - 1] if part and part <= len(statements) else best
    return found | {
        "query": matcher.query,
        "tone": matcher.tone if space.size else None,
        "threshold": matcher.threshold if space.size else None,
        "best": best,
        "similarity": found["result"].similarity if "result" in found else best.similarity,
        "part": statements.index(shown) + 1,
        "is_cut": len(query_passages) > 1 or len(query_passages[0].tokens) > QUERY_TOKENS,
        "context_free": heat_map(layers.context_free, spec, query_passages[0], shown.passage),
        "contextual": heat_map(layers.contextual, spec, query_passages[0], shown.passage),
    }


def _statements(
    deployment: Deployment, encoder: LocalEncoder, feedback: Feedback | str, matcher: Matcher | None
) -> list[Statement]:
    """Returns a record's stored statements or, for any other text, those that it would get."""
    version = deployment.version
    text, rows = (
        (feedback, [])
        if isinstance(feedback, str)
        else (
            feedback.full_text,
            list(feedback.embeddings.filter(version=version).order_by("part")),
        )
    )
    if rows:
        statements = [records.statement_at(version, text, row.start, row.end) for row in rows]
        vectors = [np.frombuffer(row.vector, "<f4") for row in rows]
        tones = [row.tone for row in rows]
    else:
        statements = records.statements(version, text)
        vectors = list(examples.vectors_of(encoder, [each.encoded_text for each in statements]))
        read = readers.Reader(deployment).statement_tones([readers.Record(0, statements, vectors)])
        tones = [number for number, _ in read]
    vocabulary, subject = Vocabulary(encoder), matcher.query.subject if matcher else ""
    return [
        Statement(
            vocabulary.passages(each.encoded_text, version.passage_prefix)[0],
            each.start,
            each.end,
            None if tone is None else TONES[tone],
            float(vector @ matcher.vector) if matcher else None,
            [piece.text for piece in highlights.words(each.text, subject) if piece.marked],
        )
        for each, vector, tone in zip(statements, vectors, tones, strict=True)
    ]


def heat_map(
    layer: Callable[[ModelSpec, list[int]], Vectors], spec: ModelSpec, query: Passage, text: Passage
) -> HeatMap:
    """Returns the cosine of each pair of tokens in one layer."""
    cosines = layer(spec, text.ids) @ layer(spec, query.ids)[:QUERY_TOKENS].T
    # Scaled to the words of this map, since some models put every pair of tokens close together.
    down, across = ([t.kind is not Kind.SPECIAL for t in each.tokens] for each in [text, query])
    words = cosines[np.ix_(down, across[:QUERY_TOKENS])]
    scale = np.quantile(words if words.size > 1 else cosines, [0.25, 1])
    shades = np.interp(cosines, scale, [0, SHADES]).round().astype(int)
    rows = [list(map(Cell, *row)) for row in zip(cosines.tolist(), shades.tolist(), strict=True)]
    return HeatMap(query.tokens[:QUERY_TOKENS], list(zip(text.tokens, rows, strict=True)))
