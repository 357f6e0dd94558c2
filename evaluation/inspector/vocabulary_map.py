"""Lays a model's tokens out on a map, and finds a token's nearest neighbours."""

import json
from pathlib import Path

import numpy as np
from django.conf import settings

from core import projection
from evaluation.inspector import layers
from evaluation.inspector.tokens import Kind, Token, Vocabulary
from search.encoders import array_cache
from search.encoders.local import LocalEncoder

NEAREST = 12
GRID = 65_535


def file(encoder: LocalEncoder) -> Path:
    """Returns the path of the cached map.

    It is JSON with a list each for text, kind, x and y, indexed by token id.
    """
    path = Path(settings.MODEL_CACHE, f"vocabulary-{encoder.spec.revision}.json")
    return array_cache.file(path, lambda opened: opened.write(_laid_out(encoder)))


def _laid_out(encoder: LocalEncoder) -> bytes:
    vocabulary = Vocabulary(encoder)
    units = layers.scaled(layers.table(encoder.spec)[: len(vocabulary)])
    # What all tokens share would hide how they differ.
    x, y = (projection.positions(layers.scaled(units - units.mean(axis=0))).T * GRID).astype(int)
    tokens = list(map(vocabulary.token, range(len(units))))
    texts = [token.text for token in tokens]
    kinds = [list(Kind).index(token.kind) for token in tokens]
    content = {"text": texts, "kind": kinds, "x": x.tolist(), "y": y.tolist()}
    return json.dumps(content, separators=(",", ":")).encode()


def nearest(encoder: LocalEncoder, token: Token) -> list[tuple[Token, float]]:
    """Returns the tokens with the closest input embeddings, with their cosines."""
    vocabulary = Vocabulary(encoder)
    table = layers.table(encoder.spec)[: len(vocabulary)]
    lengths = np.sqrt(np.einsum("ij,ij->i", table, table)).clip(1e-9)
    cosines = table @ layers.scaled(table[token.id]) / lengths
    cosines[token.id] = -np.inf
    best = np.argsort(-cosines)[:NEAREST].tolist()
    return [(vocabulary.token(number), float(cosines[number])) for number in best]
