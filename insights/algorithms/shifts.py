"""Tells which shares differ between two sets of records by more than chance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insights.algorithms.anomalies import LEAST_RECORDS
from insights.algorithms.changes import share_p_value

# Of the differences that are reported, at most this share is expected to be chance.
FALSE_DISCOVERIES = 0.05
# Among very many records any difference is certain, and a small one is still no news.
MIN_RATIO = 1.25


def p_values(hits: Any, size: Any, other_hits: Any, other_size: Any) -> NDArray[np.float64]:
    """Returns two-sided p-values of Fisher's exact test, and 1 where the shares are close."""
    one, other = hits * other_size, other_hits * size
    is_large = np.maximum(one, other) >= MIN_RATIO * np.minimum(one, other)
    # The exact test is slow for large counts, and instant for none.
    counts = (each * is_large for each in (hits, size, other_hits, other_size))
    return np.where(is_large, share_p_value(*counts), 1)


def discoveries(counts: Sequence[Sequence[Any]], only_higher: bool = False) -> dict[int, float]:
    """Returns the rows whose two shares differ, each with its p-value, the surest first.

    A row is hits, size, other hits, other size. The procedure is Benjamini and Hochberg's.
    With `only_higher`, the first share must be the higher, and have a few hits.
    """
    rows = np.asarray(counts, np.int64).reshape(-1, 4)
    # A row with hardly any hits could never pass, and would only raise the bar for the rest.
    tested = np.flatnonzero(np.maximum(rows[:, 0], rows[:, 2]) >= LEAST_RECORDS)
    if not len(tested):
        return {}
    hits, size, other_hits, other_size = rows[tested].T
    is_higher = (hits >= LEAST_RECORDS) & (hits * other_size >= MIN_RATIO * other_hits * size)
    # The exact test is slow, and a large breakdown has tens of thousands of rows.
    may_pass = is_higher | (not only_higher)
    found = np.ones(len(tested))
    found[may_pass] = p_values(*rows[tested[may_pass]].T)
    order = np.argsort(found, kind="stable")
    bars = FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / len(order)
    passed = np.flatnonzero(found[order] <= bars).max(initial=-1) + 1
    return {int(tested[place]): float(found[place]) for place in order[:passed]}
