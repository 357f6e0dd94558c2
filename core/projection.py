"""Lays out unit vectors in two dimensions, in under a minute for a quarter of a million.

As in UMAP, each point is drawn to its nearest neighbours and pushed from random others.
"""

import numpy as np

from core.arrays import Ids, Vectors

NEIGHBOURS = 8
STEPS = 1_000
NEGATIVE_SAMPLES = 5
# Beyond so many points, neighbours are looked for only within groups of like ones.
EXACT = 40_000
GROUP = 5_000
SAMPLE = 20_000
BLOCK = 1_000


def positions(units: Vectors, nearest: Ids | None = None) -> Vectors:
    """Returns points from 0 to 1 on both axes. `nearest` has each row's neighbours, if known."""
    rng, count = np.random.default_rng(0), len(units)
    sample = units[rng.permutation(count)[:SAMPLE]]
    nearest = _neighbours(units, sample) if nearest is None else nearest[:, :NEIGHBOURS]
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, -2:].astype(np.float32)
    # As complex numbers, so that each step is a few passes over one array.
    points = (units @ axes) @ np.array([1, 1j], np.complex64)
    points *= 5 / max(points.std(), 1e-9)
    for learning_rate in np.linspace(1, 0, STEPS, endpoint=False, dtype=np.float32):
        # The nearer a neighbour, the more often it is picked.
        others = nearest[:, int(nearest.shape[1] * rng.random() ** 2)]
        gaps = points[others] - points
        pulls = learning_rate * gaps / (2 + np.abs(gaps) ** 2)
        points += pulls
        points[others] -= pulls / 2
        for _ in range(NEGATIVE_SAMPLES):
            gaps = points - np.roll(points, rng.integers(1, count))
            squares = np.abs(gaps) ** 2
            points += learning_rate * 2 * gaps / ((0.1 + squares) * (1 + squares))
    plane = np.column_stack([points.real, points.imag])
    low, high = plane.min(axis=0), plane.max(axis=0)
    centred: Vectors = (plane - (low + high) / 2) / max((high - low).max(), 1e-9) + 0.5
    return centred.clip(0, 1)


def _neighbours(units: Vectors, sample: Vectors) -> Ids:
    groups = _groups(units, sample) if len(units) > EXACT else np.zeros(len(units))
    nearest = np.empty((len(units), NEIGHBOURS), np.int64)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        own, wanted = units[members], min(NEIGHBOURS + 1, len(members))
        for start in range(0, len(members), BLOCK):
            gaps = -own[start : start + BLOCK] @ own.T
            best = np.argpartition(gaps, wanted - 1, axis=1)[:, :wanted]
            best = np.take_along_axis(best, np.take_along_axis(gaps, best, 1).argsort(), 1)
            # The first is the point itself. A tiny group repeats its members.
            nearest[members[start : start + BLOCK]] = members[
                best[:, np.arange(1, NEIGHBOURS + 1) % wanted]
            ]
    return nearest


def _groups(units: Vectors, sample: Vectors) -> Ids:
    """Assigns each vector to a cluster, found by spherical k-means on the sample."""
    centres = sample[: len(units) // GROUP].copy()
    for _ in range(10):
        np.add.at(centres, (sample @ centres.T).argmax(axis=1), sample)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9)
    groups: Ids = (units @ centres.T).argmax(axis=1)
    return groups
