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
LEAST_GROWTH = 1.5
NEIGHBOURS = 10
# Of an emerging issue's neighbours, at least this share are recent too.
NEWNESS = 0.75
# An issue needs so many records whose neighbours would be that recent this seldom by chance.
SEEDS, SEED = 4, 0.001


def surprise(hits: Any, size: Any, other_hits: Any, other_size: Any) -> Any:
    """The chance of so many hits if both groups have one rate: Fisher's exact test, one-sided."""
    from scipy import stats

    counts = [np.rint(each).astype(np.int64) for each in [hits, size, other_hits, other_size]]
    hits, size, other_hits, other_size = counts
    chance = stats.hypergeom.sf(hits - 1, size + other_size, hits + other_hits, size)
    return np.nan_to_num(chance, nan=1)


def spikes(counts: Ids, totals: Ids, watched: int = 0) -> NDArray[np.bool_]:
    """For a row of periods for each subject: whether its share of the last one stands out."""
    now, before, size, earlier = counts[:, -1], counts[:, :-1], totals[-1], totals[:-1]
    if earlier.sum() < 4 * LEAST_RECORDS:
        return np.zeros(len(counts), bool)
    rate = before.sum(axis=1, keepdims=True) / earlier.sum()
    expected = (rate * earlier)[:, earlier > 0]
    misfit = (before[:, earlier > 0] - expected) ** 2 / (expected * (1 - rate)).clip(0.5)
    # A subject whose share always swings needs more to count as a spike.
    swing = (misfit.sum(axis=1) / max(expected.shape[1] - 1, 1) - 1).clip(1)
    chance = surprise(now / swing, size / swing, before.sum(axis=1) / swing, earlier.sum() / swing)
    is_large = (now >= LEAST_RECORDS) & (now >= LEAST_GROWTH * rate[:, 0] * size)
    return np.asarray(is_large & (chance < FALSE_SPIKES / max(watched, len(counts), 1)))


def emerging(recent: Vectors, earlier: Vectors) -> list[Ids]:
    """Groups of recent records that are like each other, and like next to nothing before."""
    from scipy import sparse, stats
    from scipy.sparse.csgraph import connected_components

    if len(recent) < LEAST_RECORDS or len(earlier) < max(2 * len(recent), 50):
        return []
    both = neighbours.centred(np.vstack([recent, earlier]), earlier.mean(axis=0))
    share, own = len(recent) / len(both), np.arange(len(recent))
    rows = neighbours.nearest_others(both, NEIGHBOURS, own)[1]
    ranks = np.arange(1, NEIGHBOURS + 1)
    alike = (rows < len(recent)).cumsum(axis=1)
    chances = np.where(alike >= NEWNESS * ranks, stats.binom.sf(alike - 1, ranks, share), 1)
    is_seed = chances.min(axis=1) < SEED
    linked = (
        is_seed[:, None] & (rows < len(recent)) & (ranks <= chances.argmin(axis=1)[:, None] + 1)
    )
    edges = np.nonzero(linked)[0], rows[linked]
    graph = sparse.coo_matrix((np.ones(linked.sum()), edges), (len(recent),) * 2)
    groups = connected_components(graph, directed=False)[1]
    found = [
        np.flatnonzero(groups == g) for g in np.flatnonzero(np.bincount(groups, is_seed) >= SEEDS)
    ]
    return [rows for rows in found if len(rows) >= LEAST_RECORDS]
