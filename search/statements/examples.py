"""Fits the tone classifiers of a model on the model-written examples in search/data."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.arrays import Ids, Vectors
from search.encoders import array_cache
from search.encoders.encoder import Encoder
from search.statements.tone import NEUTRAL, VERDICTS, Classifier, Tone

# Raise it whenever the classifier changes.
FORMAT = 2
# A statement of up to so many words could as well be a search.
LIKE_A_QUERY = 8
LIKE_A_QUERY_WEIGHT = 0.3
# A person's correction counts for so many examples.
CORRECTION_WEIGHT = 40


class Examples(NamedTuple):
    texts: list[str]
    tones: Ids


@dataclass(frozen=True)
class Fitted:
    statements: Classifier
    queries: Classifier  # Here, neutral stands for a subject with no verdict.
    path: Path

    def corrected(self, corrections: Examples, vectors: Vectors) -> Classifier:
        """Return the classifier of statements, fitted again with these as further examples."""
        shipped = _statements()
        with np.load(self.path) as saved:
            vectors = np.vstack([saved["vectors"], vectors])
        weights = [1] * len(shipped.texts) + [CORRECTION_WEIGHT] * len(corrections.texts)
        tones = np.concatenate([shipped.tones, corrections.tones])
        return Classifier.fit(shipped.texts + corrections.texts, vectors, tones, weights)


def fitted(encoder: Encoder | None, cache_folder: Path) -> Fitted:
    """Return the encoder's classifiers, from a cache if possible, since fitting takes seconds.

    With no encoder they go by words alone.
    """
    statement_examples, query_examples = _statements(), _queries()
    inputs = (
        FORMAT,
        VERDICTS,
        statement_examples.texts,
        statement_examples.tones.tobytes(),
        query_examples.texts,
        query_examples.tones.tobytes(),
    )
    folder = (encoder and encoder.folder) or cache_folder
    path = array_cache.arrays(
        folder, "tone", inputs, lambda: _fit(encoder, statement_examples, query_examples)
    )
    with np.load(path) as saved:
        statements, queries = (
            Classifier(saved[f"{name}_by_vector"], saved[f"{name}_by_word"])
            for name in ["statements", "queries"]
        )
    return Fitted(statements, queries, path)


def vectors_of(encoder: Encoder | None, texts: list[str]) -> Vectors:
    """Return a vector for each text: zeros if it cannot be encoded, and empty with no encoder."""
    if not encoder:
        return np.empty((len(texts), 0), np.float32)
    nothing = np.zeros(encoder.spec.dimension, np.float32)
    found = encoder.wholes(texts)
    return np.array([nothing if isinstance(each, str) else each.vector for each in found])


def _fit(
    encoder: Encoder | None, statement_examples: Examples, query_examples: Examples
) -> array_cache.Arrays:
    vectors = vectors_of(encoder, statement_examples.texts)
    statements = Classifier.fit(statement_examples.texts, vectors, statement_examples.tones)

    # Short statements teach many more words of praise and blame than the searches alone.
    short = np.flatnonzero([len(text.split()) <= LIKE_A_QUERY for text in statement_examples.texts])
    texts = query_examples.texts + [statement_examples.texts[position] for position in short]
    if not encoder or encoder.spec.query_prefix == encoder.spec.passage_prefix:
        query_vectors = np.vstack([vectors_of(encoder, query_examples.texts), vectors[short]])
    else:
        query_vectors = encoder.short_queries(texts)
    queries = Classifier.fit(
        texts,
        query_vectors,
        np.concatenate([query_examples.tones, statement_examples.tones[short]]),
        [1] * len(query_examples.texts) + [LIKE_A_QUERY_WEIGHT] * len(short),
    )
    return {
        "vectors": vectors.astype(np.float16),
        "statements_by_vector": statements.by_vector,
        "statements_by_word": statements.by_word,
        "queries_by_vector": queries.by_vector,
        "queries_by_word": queries.by_word,
    }


@cache
def _statements() -> Examples:
    tables = sorted((files("search") / "data/tone").iterdir(), key=lambda table: table.name)
    texts, tones = _examples("".join(table.read_text("utf-8") for table in tables))
    # Vectors take exclamation marks for delight, until they are seen with every tone.
    ends = cycle(["!", *[""] * 5, "!!", *[""] * 6])
    texts = [text.rstrip("!.") + end if (end := next(ends)) else text.rstrip("!") for text in texts]
    return Examples(texts, tones)


@cache
def _queries() -> Examples:
    return _examples((files("search") / "data/query_tones.tsv").read_text("utf-8"))


def _examples(table: str) -> Examples:
    rows = [line.split("\t") for line in table.splitlines()]
    tones = [NEUTRAL if name == "any" else Tone(name).number for name, _ in rows]
    return Examples([text for _, text in rows], np.array(tones))
