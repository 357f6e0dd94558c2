"""Exact nearest neighbours among unit vectors."""

import numpy as np

from core.arrays import Ids, Vectors

# Bounds memory: the most cosines that are held at once.
BLOCK_CELLS = 2**22
GROUP_SIZE = 16


def centred(vectors: Vectors, centre: Vectors) -> Vectors:
    """Subtracts the centre and scales to unit length.

    What all feedback shares says nothing of its subject, and is most of some models' output.
    """
    rest = vectors - centre
    scaled: Vectors = rest / np.linalg.norm(rest, axis=-1, keepdims=True).clip(1e-6)
    return scaled


def nearest(queries: Vectors, among: Vectors, k: int) -> tuple[Vectors, Ids]:
    """Returns the cosines and rows of each query's `k` nearest, best first."""
    k = min(k, len(among))
    cosines, rows = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
    if k == 0:
        return cosines, rows
    step = max(1, BLOCK_CELLS // len(among))
    for start in range(0, len(queries), step):
        block = slice(start, start + step)
        scores = queries[block] @ among.T
        candidates = _candidates(scores, k)
        scores = np.take_along_axis(scores, candidates, 1)
        best = _top_k(scores, k)
        cosines[block] = np.take_along_axis(scores, best, 1)
        rows[block] = np.take_along_axis(candidates, best, 1)
    return cosines, rows


def nearest_others(vectors: Vectors, k: int, rows: Ids | None = None) -> tuple[Vectors, Ids]:
    """Returns `nearest` for some of the vectors themselves, leaving each out of its own result."""
    own = np.arange(len(vectors)) if rows is None else rows
    cosines, found = nearest(vectors[own], vectors, k + 1)
    others = np.argsort(found == own[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(cosines, others, 1), np.take_along_axis(found, others, 1)


def _candidates(scores: Vectors, k: int) -> Ids:
    """Returns, for each row, a few columns that are sure to include its `k` highest scores.

    Those lie in the `k` groups of columns with the highest maxima, and taking maxima is several
    times as fast as partitioning whole rows.
    """
    count, width = scores.shape
    groups = width // GROUP_SIZE
    if groups <= k:
        return np.broadcast_to(np.arange(width), scores.shape)
    grouped = groups * GROUP_SIZE
    maxima = scores[:, :grouped].reshape(count, GROUP_SIZE, groups).max(axis=1)
    members = _top_k(maxima, k)[:, :, None] + np.arange(0, grouped, groups)
    ungrouped = np.broadcast_to(np.arange(grouped, width), (count, width - grouped))
    return np.hstack([members.reshape(count, -1), ungrouped])


def _top_k(scores: Vectors, k: int) -> Ids:
    """Returns the columns of each row's `k` highest scores, best first."""
    best = np.argpartition(scores, -k, axis=1)[:, -k:]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)
