"""Real vectors, extended by blends: no public set of feedback at hand has a million texts."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets, harness

# A record passes if its number, divided by the first figure, leaves the second.
KEEPS = {"none": (1, 0), "50%": (2, 0), "1%": (100, 7), "0.1%": (1000, 7)}
# A search counts all its matches, which for a common subject are about this share of the vectors.
MATCHES, MATCHING_SHARE = "matches", 0.03
QUERIES = 200
Measured = dict[str, dict[str, float]]


def make(data: Path, folder: Path, most: int) -> None:
    """Writes a corpus of blends: 60 to 90% one real vector, and the rest another."""
    rows = datasets.banking77(data) + datasets.cfpb(data)
    rows += datasets.clinc(data, "train") + datasets.clinc(data, "val")
    chance, model = np.random.default_rng(0), harness.stock_model(harness.MINILM)
    texts = sorted({text[:300] for text, _ in rows})
    real = model.encode(texts, normalize_embeddings=True)
    pairs = chance.integers(len(texts), size=(most, 2))
    pairs[: len(texts)] = chance.permutation(len(texts))[:most, None]
    weights = chance.uniform(0.6, 0.9, (most, 1)).astype("f4")
    vectors = weights * real[pairs[:, 0]] + (1 - weights) * real[pairs[:, 1]]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    asked = [text for text, _ in datasets.banking77(data, "test") + datasets.clinc(data, "test")]
    asked = [asked[place] for place in chance.permutation(len(asked))]
    np.save(folder / "queries.npy", model.encode(asked[:QUERIES], normalize_embeddings=True))
    np.save(folder / "vectors.npy", vectors)


class Corpus:
    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self.size = folder, size
        self.vectors = np.load(folder / "vectors.npy", mmap_mode="r")[:size]
        self.queries, self.matches = np.load(folder / "queries.npy"), int(MATCHING_SHARE * size)

    def measure(
        self, keeps: str, top_ten: Callable[[Any], Sequence[int]], queries: int = QUERIES
    ) -> dict[str, float]:
        """`top_ten` gives record numbers. One that ties with the true tenth counts as found."""
        first = harness.seconds(lambda: top_ten(self.queries[-1]))
        times: list[float]
        found: list[list[int]]
        for _ in range(2):  # The first round warms the caches.
            times, found = [], []
            for query in self.queries[:queries]:
                started = time.perf_counter()
                found.append(list(top_ten(query)))
                times.append(time.perf_counter() - started)
        every, rest = KEEPS[keeps]
        assert all(number % every == rest for numbers in found for number in numbers)
        rounds = zip(self.queries, found, self._tenths(keeps), strict=False)
        right = sum(int((self.vectors[each] @ q >= bar - 1e-6).sum()) for q, each, bar in rounds)
        return {
            "ms": 1000 * statistics.median(times),
            "first_ms": 1000 * first,
            "recall": right / (10 * queries),
            "short_pages": sum(len(numbers) < 10 for numbers in found),
        }

    def measure_matches(self, at_least: Callable[[Any, float], Any]) -> dict[str, float]:
        """`at_least` gives the record numbers of all the vectors that reach a cosine."""
        times, recalls = [], []
        queries = self.queries[:20]
        for query, cosines in zip(queries, queries @ self.vectors.T, strict=True):
            least = float(np.partition(cosines, -self.matches)[-self.matches])
            started = time.perf_counter()
            found = at_least(query, least)
            times.append(time.perf_counter() - started)
            recalls.append((cosines[found] >= least).sum() / self.matches)
        return {"ms": 1000 * statistics.median(times), "recall": float(np.mean(recalls))}

    def _tenths(self, keeps: str) -> Any:
        every, rest = KEEPS[keeps]
        if not (path := self.folder / f"tenths-{self.size}-{every}.npy").exists():
            cosines = self.queries @ self.vectors[rest::every].T
            np.save(path, np.partition(cosines, -10, axis=1)[:, -10])
        return np.load(path)


def run(step: Callable[[Corpus], Any], folder: Path, size: int) -> Any:
    return step(Corpus(folder, size))
