"""Quantizes unit vectors to a quarter of their size: a byte for each dimension.

A vector is first rotated at random, so that no dimension is much larger than the others, whatever
the model. Its code depends on nothing else, so every process gets the same cosines.
"""

from functools import cache

import numpy as np
import simsimd
from numpy.typing import NDArray

from core.arrays import Vectors

# Over this many bytes, a second thread earns the cost of starting it.
THREADED = 50_000_000


def encode(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Return the vectors' codes, and the factor that gives each code unit length."""
    from scipy.fft import dct

    rotated = dct(vectors * _random_signs(vectors.shape[1]), norm="ortho")
    rotated *= 127 / np.abs(rotated).max(axis=1, keepdims=True).clip(1e-9)
    rounded = np.rint(rotated, out=rotated)
    return rounded.astype(np.int8), 1 / np.sqrt(np.einsum("ij,ij->i", rounded, rounded)).clip(1)


def cosines(query: Vectors, codes: NDArray[np.int8], scales: Vectors) -> Vectors:
    """Return the query's approximate cosine with each code."""
    if not len(codes):
        return np.empty(0, np.float32)
    query_codes, [scale] = encode(query[None])
    threads = 2 if codes.size > THREADED else 1
    products = simsimd.cdist(query_codes, codes, "dot", out_dtype="float32", threads=threads)
    found: Vectors = np.asarray(products).reshape(-1) * scales
    found *= scale
    return found


def error(dimension: int) -> float:
    """Return how far an approximate cosine can be from the true one: six standard deviations."""
    return float(0.06 / dimension**0.5)


@cache
def _random_signs(dimension: int) -> Vectors:
    # RandomState's stream never changes, and saved codes depend on it.
    return np.random.RandomState(0).choice([-1, 1], dimension).astype(np.float32)
