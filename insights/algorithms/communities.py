"""Finds themes as communities in the graph that links each text to its nearest."""

from typing import Any

import numpy as np

from core.arrays import Flags, Ids, Vectors
from insights.algorithms.neighbours import centred

# Each unit of resolution gives about so many groups, among many texts.
GROUPS_A_UNIT = 24
# Among few, a high resolution would make a theme of every handful.
TEXTS_A_UNIT = 160
# Groups whose centres have this cosine, once their members' scatter is allowed for, are twins.
TWINS = 0.8
# A link between texts that shared a theme before counts so many times.
SAME_THEME_WEIGHT = 4
PASSES = 8
MIN_BATCHES = 8


def links(texts: int) -> int:
    return int(np.clip(texts**0.3, 4, 15))


def fine(nearest: Ids, wanted: int, earlier: Ids | None = None) -> Ids:
    """Labels texts from 0 up, in about `wanted` groups, by Louvain's method.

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
    resolution = max(min(wanted / GROUPS_A_UNIT, 1 + count / TEXTS_A_UNIT), 1)
    start = labels if earlier is None else np.where(earlier, earlier + count, labels)
    while True:
        start = np.unique(start, return_inverse=True)[1]
        found = np.unique(_move_nodes(graph, start, resolution, rng), return_inverse=True)[1]
        if found.max() + 1 == graph.shape[0]:
            return labels
        members = _one_hot(found, found.max() + 1)
        graph, labels = (members.T @ graph @ members).tocsr(), found[labels]
        start = np.arange(graph.shape[0])


def sums(vectors: Vectors, labels: Ids) -> Vectors:
    """Returns the sum of each label's vectors. Labels count up from 0."""
    return np.asarray(_one_hot(labels, labels.max() + 1).T.astype(np.float32) @ vectors)


def centres(vectors: Vectors, labels: Ids) -> Vectors:
    return centred(sums(vectors, labels), np.zeros(1, np.float32))


def without_twins(vectors: Vectors, labels: Ids, most: int) -> Ids:
    """Joins groups that are about the same thing, and then the closest until `most` are left."""
    totals, sizes = sums(vectors, labels), np.bincount(labels).astype(float)
    products, joined = (totals @ totals.T).astype(float), np.arange(len(sizes))
    while len(left := np.unique(joined)) > 1:
        own, size = products[np.ix_(left, left)], sizes[left]
        # The mean cosine between two groups' members, against that within each.
        within = ((own.diagonal() - size) / (size * (size - 1)).clip(1)).clip(0.05)
        within[size == 1] = 1
        likeness = own / np.outer(size, size) / np.sqrt(np.outer(within, within))
        np.fill_diagonal(likeness, -1)
        if likeness.max() < TWINS and len(left) <= most:
            break
        first, second = left[list(np.unravel_index(likeness.argmax(), likeness.shape))]
        products[first] += products[second]
        products[:, first] += products[:, second]
        sizes[first] += sizes[second]
        joined[joined == second] = first
    return np.unique(joined, return_inverse=True)[1][labels]


def halves(vectors: Vectors) -> Flags:
    """Cuts a group in two where it is widest, and returns which vectors are in the smaller part."""
    rest = vectors - vectors.mean(axis=0)
    is_second: Flags = rest @ np.linalg.eigh(rest.T @ rest)[1][:, -1] > 0
    for _ in range(PASSES):
        if is_second.any() and not is_second.all():
            is_second = (vectors @ centres(vectors, is_second.astype(int)).T).argmax(axis=1) == 1
    return is_second if is_second.mean() <= 0.5 else ~is_second


def broad(means: Vectors) -> Ids:
    """Groups the fine themes, in about as many groups as each has members."""
    from scipy.cluster import hierarchy

    if len(means) < 2:
        return np.zeros(len(means), np.int64)
    tree = hierarchy.linkage(means, "ward")
    return np.asarray(hierarchy.fcluster(tree, round(1.6 * len(means) ** 0.5), "maxclust") - 1)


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
