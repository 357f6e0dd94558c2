"""Two-sided tests of whether a figure differs between two groups by more than chance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids
from insights.algorithms.anomalies import fisher_p_value

MIN_RATINGS = 5


def share_p_value(hits: Any, size: Any, other_hits: Any, other_size: Any) -> Any:
    """Returns the two-sided p-value of Fisher's exact test, for numbers or for arrays."""
    higher = fisher_p_value(hits, size, other_hits, other_size)
    lower = fisher_p_value(other_hits, other_size, hits, size)
    return np.minimum(2 * np.minimum(higher, lower), 1)


def daily_share_p_value(counts: Ids, totals: Ids) -> float:
    """Tests a subject's share of two runs of days, which are the rows of both arrays.

    A share that swings from day to day needs a larger change.
    """
    rates = counts.sum(axis=1, keepdims=True) / totals.sum(axis=1, keepdims=True).clip(1)
    swing = _dispersion(counts, rates * totals, rates * (1 - rates) * totals)
    hits, sizes = counts.sum(axis=1) / swing, totals.sum(axis=1) / swing
    return float(share_p_value(hits[0], sizes[0], hits[1], sizes[1]))


def daily_count_p_value(counts: Ids) -> float:
    """Tests the counts of two equally long runs of days, which are the array's rows."""
    from scipy import stats

    expected = np.broadcast_to(counts.mean(axis=1, keepdims=True), counts.shape)
    sums = np.rint(counts.sum(axis=1) / _dispersion(counts, expected, expected))
    return min(2 * float(stats.binom.cdf(sums.min(), sums.sum(), 0.5)), 1)


def mean_p_value(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Tests two groups' mean ratings, with Welch's t-test."""
    from scipy import stats

    if (fewest := min(len(first), len(second))) < MIN_RATINGS:
        return 1
    error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in [first, second]))
    # The fewest degrees of freedom that it could have, since ratings are far from normal.
    return float(2 * stats.t.sf(abs(first.mean() - second.mean()) / max(error, 1e-9), fewest - 1))


def _dispersion(counts: Ids, expected: NDArray[np.float64], variance: NDArray[np.float64]) -> float:
    """Returns how many times more the days vary than chance alone would make them, from 1."""
    varies = variance > 0
    chi_square = ((counts - expected)[varies] ** 2 / variance[varies]).sum()
    return max(float(chi_square) / max(int(varies.sum()) - 2, 1), 1)
