"""Embedsite's index, which is the same on both databases, filled straight from the corpus."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.scale.corpus import KEEPS, MATCHES, Corpus, Measured
from search.index.quantized_index import HASH_BITS, NewStatements, QuantizedIndex
from search.index.terms import SIGNATURE_WORDS
from search.query.scores import Scores

CHUNK = 4_000


def measure(corpus: Corpus) -> Measured:
    index = QuantizedIndex.empty(corpus.vectors.shape[1])
    seconds = harness.seconds(partial(_fill, index, corpus))

    def top_ten(is_kept: Any, query: Any) -> Any:
        return Scores(index.contents, query).nearest_records(10, is_kept.take)

    numbers = np.arange(corpus.size)
    found = {
        keeps: corpus.measure(keeps, partial(top_ten, numbers % every == rest))
        for keeps, (every, rest) in KEEPS.items()
    }
    found[MATCHES] = corpus.measure_matches(
        lambda query, cosine: Scores(index.contents, query).rows_at_least(cosine)
    )
    held = sum(
        np.asarray(column).nbytes
        for column in [*index.contents.statements, *index.contents.distinct]
    )
    return found | {"build": {"seconds": seconds, "memory_share": held / corpus.vectors.nbytes}}


def _fill(index: QuantizedIndex, corpus: Corpus) -> None:
    chance = np.random.default_rng(0)
    for start in range(0, corpus.size, CHUNK):
        vectors = np.array(corpus.vectors[start : start + CHUNK])
        numbers, ones = start + np.arange(len(vectors)), np.ones(len(vectors), np.float32)
        words = np.zeros((len(vectors), SIGNATURE_WORDS), np.uint64)
        hashes = chance.integers(2**HASH_BITS, size=len(vectors))
        tones = np.zeros(len(vectors), np.int8)
        index.add(NewStatements(numbers, numbers, tones, ones, ones, vectors, words, hashes))
