"""Tells what is growing from what chance would bring."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids

# A bound on how often a quiet week gives a false spike, over all the subjects that are watched.
# An exact test of small counts stays far below it: at about a third.
FALSE_SPIKES = 0.12
LEAST_RECORDS = 5
MIN_GROWTH = 1.5
EXCESS_P_VALUE = 0.001


def fisher_p_value(hits: Any, size: Any, other_hits: Any, other_size: Any) -> Any:
    """Returns the one-sided p-value of Fisher's exact test that the first rate is higher."""
    from scipy import stats

    counts = [np.rint(each).astype(np.int64) for each in [hits, size, other_hits, other_size]]
    hits, size, other_hits, other_size = counts
    p_value = stats.hypergeom.sf(hits - 1, size + other_size, hits + other_hits, size)
    return np.nan_to_num(p_value, nan=1)


def spikes(counts: Ids, totals: Ids, watched: int = 0) -> NDArray[np.bool_]:
    """Tells, for each subject's row of periods, whether its share of the last stands out."""
    return spike_p_values(counts, totals) < FALSE_SPIKES / max(watched, len(counts), 1)


def spike_p_values(counts: Ids, totals: Ids) -> NDArray[np.float64]:
    """Returns how often chance would give each row so high a share of the last period.

    It is 1 for a rise that is too small to matter.
    """
    now, before, size, earlier = counts[:, -1], counts[:, :-1], totals[-1], totals[:-1]
    if earlier.sum() < 4 * LEAST_RECORDS:
        return np.ones(len(counts))
    swing = dispersion(before, earlier)
    p_values = fisher_p_value(
        now / swing, size / swing, before.sum(axis=1) / swing, earlier.sum() / swing
    )
    usual = before.sum(axis=1) / earlier.sum() * size
    return np.where((now >= LEAST_RECORDS) & (now >= MIN_GROWTH * usual), p_values, 1)


def dispersion(counts: NDArray[Any], totals: NDArray[Any]) -> NDArray[np.float64]:
    """Returns by how many times each row's share swings more than chance explains, from 1 up.

    A subject whose share always swings needs more to count as a spike.
    """
    rate = counts.sum(axis=1, keepdims=True) / totals.sum()
    expected = (rate * totals)[:, totals > 0]
    chi_squares = (counts[:, totals > 0] - expected) ** 2 / (expected * (1 - rate)).clip(0.5)
    return np.asarray((chi_squares.sum(axis=1) / max(expected.shape[1] - 1, 1) - 1).clip(1))


def is_excess(count: int, expected: float) -> bool:
    """Tells whether so many records are clearly more than the number expected."""
    from scipy import special

    is_large = count >= max(LEAST_RECORDS, MIN_GROWTH * expected)
    return is_large and bool(special.gammainc(count, max(expected, 1)) < EXCESS_P_VALUE)
