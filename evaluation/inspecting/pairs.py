"""A search and a piece of feedback side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluation.inspecting import layers
from evaluation.inspecting.tokens import Kind, Passage, Token, Vocabulary
from search.encoders.local import LocalEncoder
from search.encoders.spec import ModelSpec, Vectors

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


def inspect(encoder: LocalEncoder, query: str, text: str, part: int | None) -> dict[str, Any]:
    """The heat maps are of passage number `part`, by default the one that matches best."""
    vocabulary, spec = Vocabulary(encoder), encoder.spec
    asked = vocabulary.passages(query, spec.query_prefix) if query else []
    passages = vocabulary.passages(text, spec.passage_prefix) if text else []
    unknown = sum(token.kind is Kind.UNKNOWN for each in asked + passages for token in each.tokens)
    found: dict[str, Any] = {
        "asked": asked,
        "passages": [(p, None) for p in passages],
        "unknown": unknown,
    }
    if not (asked and passages) or isinstance(embedded := encoder.passages([text])[0], str):
        return found
    similarities = embedded.vectors @ encoder.query(query)
    shown = part - 1 if part and part <= len(passages) else int(similarities.argmax())
    return found | {
        "passages": list(zip(passages, similarities.tolist(), strict=True)),
        "part": shown + 1,
        "similarity": float(similarities.max()),
        "is_cut": len(asked) > 1 or len(asked[0].tokens) > QUERY_TOKENS,
        "context_free": heat_map(layers.context_free, spec, asked[0], passages[shown]),
        "contextual": heat_map(layers.contextual, spec, asked[0], passages[shown]),
    }


def heat_map(
    layer: Callable[[ModelSpec, list[int]], Vectors], spec: ModelSpec, query: Passage, text: Passage
) -> HeatMap:
    cosines = layer(spec, text.ids) @ layer(spec, query.ids)[:QUERY_TOKENS].T
    # Scaled to the words of this map, since some models put every pair of tokens close together.
    down, across = ([t.kind is not Kind.SPECIAL for t in each.tokens] for each in [text, query])
    words = cosines[np.ix_(down, across[:QUERY_TOKENS])]
    scale = np.quantile(words if words.size > 1 else cosines, [0.25, 1])
    shades = np.interp(cosines, scale, [0, SHADES]).round().astype(int)
    rows = [list(map(Cell, *row)) for row in zip(cosines.tolist(), shades.tolist(), strict=True)]
    return HeatMap(query.tokens[:QUERY_TOKENS], list(zip(text.tokens, rows, strict=True)))
