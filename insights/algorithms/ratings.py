"""Sums up ratings. NaN stands for a record that has none."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

PROMOTER, PASSIVE = 9, 7


def given(ratings: ArrayLike) -> NDArray[np.float64]:
    """Returns the ratings that are not missing."""
    values = np.asarray(ratings, float)
    return np.extract(~np.isnan(values), values)


def mean(ratings: ArrayLike) -> float | None:
    rated = given(ratings)
    return float(rated.mean()) if len(rated) else None


def nps(ratings: ArrayLike) -> float | None:
    """Returns the Net Promoter Score: the percentage of 9s and 10s, less that of those under 7."""
    rated = given(ratings)
    return (
        float(100 * (np.mean(rated >= PROMOTER) - np.mean(rated < PASSIVE))) if len(rated) else None
    )
