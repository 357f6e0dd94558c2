"""Lays out a vocabulary in two dimensions, in seconds even for a quarter of a million tokens.

Tokens are grouped, t-SNE places the groups, and each group is spread along its own main axes.
"""

import numpy as np

from search.encoders.spec import Ids, Vectors

GROUPS = 1_200
ROUNDS = 5
SAMPLE = 30_000
BLOCK = 10_000


def positions(units: Vectors) -> Vectors:
    """From 0 to 1 on both axes."""
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    used, groups = np.unique(_groups(units), return_inverse=True)
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    centres = np.array([units[rows].mean(axis=0) for rows in members])
    spots = TSNE(
        perplexity=min(20, len(used) / 4), metric="cosine", max_iter=500, random_state=0
    ).fit_transform(centres)
    gaps = (
        NearestNeighbors(n_neighbors=min(3, len(used) - 1)).fit(spots).kneighbors()[0].mean(axis=1)
    )
    points = np.empty((len(units), 2), np.float32)
    for rows, centre, spot, gap in zip(members, centres, spots, gaps, strict=True):
        points[rows] = spot + 0.6 * gap * _disc(units[rows] - centre)
    points -= points.min(axis=0)
    scaled: Vectors = points / points.max()
    return scaled


def _groups(units: Vectors) -> Ids:
    """Spherical k-means on a sample."""
    chance = np.random.default_rng(0)
    sample = units[chance.permutation(len(units))[:SAMPLE]]
    centres = sample[: min(GROUPS, len(sample) // 4)].copy()
    for _ in range(ROUNDS):
        np.add.at(centres, _nearest(sample, centres), sample)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9)
    return _nearest(units, centres)


def _nearest(units: Vectors, centres: Vectors) -> Ids:
    blocks = (units[start : start + BLOCK] for start in range(0, len(units), BLOCK))
    return np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])


def _disc(offsets: Vectors) -> Vectors:
    """Keeps each point's direction, and evens out the distances so that few overlap."""
    if len(offsets) < 2:
        return np.zeros((1, 2), np.float32)
    axes = np.linalg.svd(offsets[:100], full_matrices=False)[2][:2]
    x, y = (offsets @ axes.T).T
    radii = np.sqrt((np.hypot(x, y).argsort().argsort() + 0.5) / len(offsets))
    angles = np.arctan2(y, x)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]).astype(np.float32)
