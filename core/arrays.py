"""Names for the numpy arrays that pass between modules, and work on arrays of ids."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

Ids = NDArray[np.int64]

Flags = NDArray[np.bool_]


def run_starts(values: NDArray[Any]) -> Ids:
    """Return the positions at which each run of equal values begins."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def union(parts: Iterable[Ids]) -> Ids:
    """Return the ids that are in any of the arrays, in order. `np.unique` is many times slower."""
    every = np.concatenate([np.empty(0, np.int64), *parts])
    if (every[1:] > every[:-1]).all():
        return every
    every.sort()
    return every[run_starts(every)]


def grouped(numbers: Ids, count: int) -> list[Ids]:
    """Return the positions of each number from 0 until `count`, in order."""
    capped = np.minimum(numbers, count)
    # Small integers are sorted in one pass.
    order = np.argsort(capped.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.bincount(capped, minlength=count).cumsum())[:count]
