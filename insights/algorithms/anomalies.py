"""Tells what is growing, and what is new, from what chance would bring."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Vectors
from insights.algorithms import neighbours

# A bound on how often a quiet week gives a false spike, over all the subjects that are watched.
# An exact test of small counts stays far below it: at about a third.
FALSE_SPIKES = 0.12
LEAST_RECORDS = 5
MIN_GROWTH = 1.5
NEIGHBOURS = 10
# Of an emerging issue's neighbours, at least this share are recent too.
MIN_RECENT_SHARE = 0.75
# An issue needs so many records whose neighbours would be that recent this seldom by chance.
MIN_SEEDS, SEED_P_VALUE = 4, 0.001


def fisher_p_value(hits: Any, size: Any, other_hits: Any, other_size: Any) -> Any:
    """Returns the one-sided p-value of Fisher's exact test that the first rate is higher."""
    from scipy import stats

    counts = [np.rint(each).astype(np.int64) for each in [hits, size, other_hits, other_size]]
    hits, size, other_hits, other_size = counts
    p_value = stats.hypergeom.sf(hits - 1, size + other_size, hits + other_hits, size)
    return np.nan_to_num(p_value, nan=1)


def spikes(counts: Ids, totals: Ids, watched: int = 0) -> NDArray[np.bool_]:
    """Tells, for each subject's row of periods, whether its share of the last stands out."""
    now, before, size, earlier = counts[:, -1], counts[:, :-1], totals[-1], totals[:-1]
    if earlier.sum() < 4 * LEAST_RECORDS:
        return np.zeros(len(counts), bool)
    rate = before.sum(axis=1, keepdims=True) / earlier.sum()
    expected = (rate * earlier)[:, earlier > 0]
    chi_squares = (before[:, earlier > 0] - expected) ** 2 / (expected * (1 - rate)).clip(0.5)
    # A subject whose share always swings needs more to count as a spike.
    dispersion = (chi_squares.sum(axis=1) / max(expected.shape[1] - 1, 1) - 1).clip(1)
    p_value = fisher_p_value(
        now / dispersion,
        size / dispersion,
        before.sum(axis=1) / dispersion,
        earlier.sum() / dispersion,
    )
    is_large = (now >= LEAST_RECORDS) & (now >= MIN_GROWTH * rate[:, 0] * size)
    return np.asarray(is_large & (p_value < FALSE_SPIKES / max(watched, len(counts), 1)))


def emerging(recent: Vectors, earlier: Vectors) -> list[Ids]:
    """Finds groups of recent records that are like each other and unlike earlier ones."""
    from scipy import sparse, stats
    from scipy.sparse.csgraph import connected_components

    if len(recent) < LEAST_RECORDS or len(earlier) < max(2 * len(recent), 50):
        return []
    both = neighbours.centred(np.vstack([recent, earlier]), earlier.mean(axis=0))
    share, own = len(recent) / len(both), np.arange(len(recent))
    rows = neighbours.nearest_others(both, NEIGHBOURS, own)[1]
    ranks = np.arange(1, NEIGHBOURS + 1)
    alike = (rows < len(recent)).cumsum(axis=1)
    p_values = np.where(
        alike >= MIN_RECENT_SHARE * ranks, stats.binom.sf(alike - 1, ranks, share), 1
    )
    is_seed = p_values.min(axis=1) < SEED_P_VALUE
    linked = (
        is_seed[:, None] & (rows < len(recent)) & (ranks <= p_values.argmin(axis=1)[:, None] + 1)
    )
    edges = np.nonzero(linked)[0], rows[linked]
    graph = sparse.coo_matrix((np.ones(linked.sum()), edges), (len(recent),) * 2)
    groups = connected_components(graph, directed=False)[1]
    found = [
        np.flatnonzero(groups == g)
        for g in np.flatnonzero(np.bincount(groups, is_seed) >= MIN_SEEDS)
    ]
    return [rows for rows in found if len(rows) >= LEAST_RECORDS]
