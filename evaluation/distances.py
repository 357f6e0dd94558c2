"""Ranks by cosine, dot product and Euclidean distance on a model's unnormalised output."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from core.arrays import Ids, Vectors

# Record ids and raw vectors. The parts of a record are next to each other, in one block.
Blocks = Callable[[], Iterable[tuple[Ids, Vectors]]]
MEASURES = ["cosine", "dot", "euclidean"]
TINY = 1e-9


def rankings(
    blocks: Blocks, queries: Vectors, excluded: Sequence[Ids], k: int
) -> dict[str, list[list[int]]]:
    """Returns each query's best records, by `measure` and by `measure_standardised`."""
    mean, deviation = _moments(blocks)
    raw = _rank(blocks(), queries, excluded, k)
    scaled = ((records, (vectors - mean) / deviation) for records, vectors in blocks())
    standardised = _rank(scaled, (queries - mean) / deviation, excluded, k)
    return raw | {f"{measure}_standardised": found for measure, found in standardised.items()}


def _moments(blocks: Blocks) -> tuple[Vectors, Vectors]:
    sums = [
        (
            np.full(v.shape[1], len(v)),
            v.sum(axis=0, dtype="f8"),
            np.square(v, dtype="f8").sum(axis=0),
        )
        for _, v in blocks()
    ]
    count, total, squares = np.sum(sums, axis=0)
    mean = total / count
    deviation = np.sqrt((squares / count - mean**2).clip(0))
    return mean.astype("f4"), np.where(deviation > 1e-6, deviation, 1).astype("f4")


def _rank(
    blocks: Iterable[tuple[Ids, Vectors]], queries: Vectors, excluded: Sequence[Ids], k: int
) -> dict[str, list[list[int]]]:
    nothing = np.empty((len(queries), 0), "f4"), np.empty((len(queries), 0), np.int64)
    best = dict.fromkeys(MEASURES, nothing)
    for parts, vectors in blocks:
        firsts = np.flatnonzero(np.diff(parts, prepend=-1))
        records, dots, lengths = parts[firsts], queries @ vectors.T, np.linalg.norm(vectors, axis=1)
        skipped = np.array([np.isin(records, skip) for skip in excluded])
        # The query's own length is left out, since it changes no order.
        each = [dots / (lengths + TINY), dots, dots - lengths**2 / 2]
        for measure, scores in zip(MEASURES, each, strict=True):
            if len(records) < len(parts):
                scores = np.maximum.reduceat(scores, firsts, axis=1)
            best[measure] = _merged(best[measure], np.where(skipped, -np.inf, scores), records, k)
    return {
        measure: [
            [ids[place] for place in np.argsort(-scores) if scores[place] > -np.inf]
            for scores, ids in zip(found[0], found[1].tolist(), strict=True)
        ]
        for measure, found in best.items()
    }


def _merged(
    best: tuple[Vectors, Ids], scores: Vectors, records: Ids, k: int
) -> tuple[Vectors, Ids]:
    ids = np.hstack([best[1], np.broadcast_to(records, scores.shape)])
    scores = np.hstack([best[0], scores])
    kept = np.argpartition(-scores, min(k, scores.shape[1]) - 1, axis=1)[:, :k]
    return np.take_along_axis(scores, kept, 1), np.take_along_axis(ids, kept, 1)
