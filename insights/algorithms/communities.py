"""Finds themes as communities in the graph that links each text to its nearest."""

from typing import Any

import numpy as np

from core.arrays import Ids, Vectors

RESOLUTION = 4
# With fewer texts than this, that resolution would make a theme of every handful.
FULL_RESOLUTION_FROM = 500
# A link between texts that shared a theme before counts so many times.
SAME_THEME_WEIGHT = 4
PASSES = 8
MIN_BATCHES = 8


def links(texts: int) -> int:
    return int(np.clip(texts**0.3, 2, 15))


def fine(nearest: Ids, earlier: Ids | None = None) -> Ids:
    """Labels texts from 0 up by Louvain's method, with many nodes moving at once.

    Texts start in their `earlier` groups, or alone where that is 0, which keeps themes steady.
    """
    from scipy import sparse

    count, k = len(nearest), min(links(len(nearest)), nearest.shape[1])
    weights = np.ones((count, k))
    if earlier is not None:
        weights[(earlier[nearest[:, :k]] == earlier[:, None]) & (earlier[:, None] > 0)] = (
            SAME_THEME_WEIGHT
        )
    edges = weights.ravel(), nearest[:, :k].ravel(), np.arange(count + 1) * k
    graph = sparse.csr_matrix(edges, (count, count))
    graph, labels, rng = graph + graph.T, np.arange(count), np.random.default_rng(0)
    resolution = float(np.interp(count, [0, FULL_RESOLUTION_FROM], [1, RESOLUTION]))
    start = labels if earlier is None else np.where(earlier, earlier + count, labels)
    while True:
        start = np.unique(start, return_inverse=True)[1]
        found = np.unique(_move_nodes(graph, start, resolution, rng), return_inverse=True)[1]
        if found.max() + 1 == graph.shape[0]:
            return labels
        members = _one_hot(found, found.max() + 1)
        graph, labels = (members.T @ graph @ members).tocsr(), found[labels]
        start = np.arange(graph.shape[0])


def broad(centres: Vectors) -> Ids:
    """Groups the fine themes, in about as many groups as each has members."""
    from scipy.cluster import hierarchy

    if len(centres) < 2:
        return np.zeros(len(centres), np.int64)
    tree = hierarchy.linkage(centres, "ward")
    return np.asarray(hierarchy.fcluster(tree, round(1.4 * len(centres) ** 0.5), "maxclust") - 1)


def _move_nodes(graph: Any, labels: Ids, resolution: float, rng: np.random.Generator) -> Ids:
    from scipy import sparse

    count, degrees = graph.shape[0], np.asarray(graph.sum(axis=1)).ravel()
    # A faint loop makes staying put one of each node's choices.
    others = (graph + sparse.diags(1e-6 - graph.diagonal())).tocsr()
    batches = np.array_split(rng.permutation(count), min(count, max(MIN_BATCHES, 20_000 // count)))
    slices = [others[nodes] for nodes in batches]
    for _ in range(PASSES):
        before = labels.copy()
        for nodes, edges in zip(batches, slices, strict=True):
            link_weights = edges @ _one_hot(labels, count)
            node = np.repeat(nodes, np.diff(link_weights.indptr))
            sizes = np.bincount(labels, degrees, count)[link_weights.indices]
            sizes -= degrees[node] * (link_weights.indices == labels[node])
            gains = link_weights.data - resolution * degrees[node] * sizes / degrees.sum()
            best = np.maximum.reduceat(gains, link_weights.indptr[:-1])
            chosen = gains == np.repeat(best, np.diff(link_weights.indptr))
            labels[node[chosen]] = link_weights.indices[chosen]
        if (labels == before).all():
            break
    return labels


def _one_hot(labels: Ids, width: int) -> Any:
    from scipy import sparse

    count = len(labels)
    return sparse.csr_matrix((np.ones(count), labels, np.arange(count + 1)), (count, width))
