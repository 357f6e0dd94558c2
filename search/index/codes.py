"""Quantizes unit vectors to a quarter of their size: a byte for each dimension.

A vector is first rotated at random, so that no dimension is much larger than the others, whatever
the model. Its code depends on nothing else, so every process gets the same cosines.
"""

import os
from functools import cache

import numpy as np
import simsimd
from numpy.typing import NDArray

from core.arrays import Ids, Vectors

# For so many bytes, one more thread earns the cost of starting it. A few fill the memory's bus.
THREADED, THREADS = 20_000_000, min(os.cpu_count() or 1, 6)
# So many scattered codes are copied at a time, so that they stay in the processor's cache.
GATHERED = 1_000


def encode(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Return the vectors' codes, and the factor that gives each code unit length."""
    from scipy.fft import dct

    rotated = dct(vectors * _random_signs(vectors.shape[1]), norm="ortho")
    rotated *= 127 / np.abs(rotated).max(axis=1, keepdims=True).clip(1e-9)
    rounded = np.rint(rotated, out=rotated)
    return rounded.astype(np.int8), 1 / np.sqrt(np.einsum("ij,ij->i", rounded, rounded)).clip(1)


def cosines(
    query: Vectors, codes: NDArray[np.int8], scales: Vectors, rows: Ids | None = None
) -> Vectors:
    """Return the query's approximate cosine with each code, or with those in some rows."""
    query_codes, [scale] = encode(query[None])
    if rows is None:
        found = _products(query_codes, codes)
    else:
        pieces = np.split(rows, range(GATHERED, len(rows), GATHERED))
        found = np.concatenate([_products(query_codes, codes.take(own, axis=0)) for own in pieces])
    found *= scales if rows is None else scales.take(rows)
    found *= scale
    return found


def _products(query: NDArray[np.int8], codes: NDArray[np.int8]) -> Vectors:
    if not len(codes):
        return np.empty(0, np.float32)
    threads = min(1 + codes.size // THREADED, THREADS)
    # Never with `out=`, which loses a reference to None and so, in time, aborts Python 3.11.
    found = simsimd.cdist(query, codes, "dot", out_dtype="float32", threads=threads)
    return np.asarray(found).reshape(-1)


def error(dimension: int) -> float:
    """Return how far an approximate cosine can be from the true one: six standard deviations."""
    return float(0.06 / dimension**0.5)


@cache
def _random_signs(dimension: int) -> Vectors:
    # RandomState's stream never changes, and saved codes depend on it.
    return np.random.RandomState(0).choice([-1, 1], dimension).astype(np.float32)
