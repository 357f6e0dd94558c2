"""Finds themes as communities in the graph that links each text to its nearest."""

from typing import Any

import numpy as np

from core.arrays import Flags, Ids, Vectors
from insights.algorithms.neighbours import centred, nearest_others

# Among so few texts, most have no close neighbour, and average linkage makes cleaner groups.
FEW = 1_200
MIN_MEAN_COSINE = 0.16
SAME_THEME_BONUS = 0.1
# Each unit of Louvain's resolution gives about so many groups.
GROUPS_A_UNIT = 24
# By the number of texts. It is highest where groups are handfuls, and some alike by chance.
MIN_OWN_COSINE = [50, 300, FEW, 2 * FEW], [0.3, 0.36, 0.36, 0.3]
# Twins have the first cosine between their meanings, or the second between their words' counts.
TWINS, TWIN_WORDS = 0.78, 0.82
USUAL_WORD = 0.2
WORD_SHARE = 0.7
# Ward's distance beyond which groups are no family, while there are no more than so many families.
UNRELATED, MIN_FAMILIES = 1.27, 11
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
    resolution = max(wanted / GROUPS_A_UNIT, 1)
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


def find(vectors: Vectors, wanted: int, earlier: Ids) -> Ids:
    """Labels texts from 0 up, in about `wanted` groups. `earlier` has their last, or 0."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    if len(vectors) > FEW:
        return fine(nearest_others(vectors, links(len(vectors)))[1], wanted, earlier)
    were_together = (earlier[:, None] == earlier) & (earlier > 0)
    distances = (1 - vectors @ vectors.T - SAME_THEME_BONUS * were_together).clip(0)
    tree = hierarchy.linkage(squareform(distances, checks=False), "average")
    return np.asarray(hierarchy.fcluster(tree, 1 - MIN_MEAN_COSINE, "distance") - 1)


def core(vectors: Vectors, labels: Ids, records: Ids) -> Flags:
    """Returns which texts are like their group's from other records. The least like leave first."""
    stays = np.ones(len(labels), bool)
    together = np.unique(records * (labels.max() + 1) + labels, return_inverse=True)[1]
    for least in np.linspace(0.5, 1, 4) * np.interp(len(labels), *MIN_OWN_COSINE):
        left = vectors * stays[:, None]
        others = centred(sums(left, labels)[labels], sums(left, together)[together])
        stays &= np.einsum("ij,ij->i", vectors, others) >= least
    return stays


def without_twins(vectors: Vectors, words: Any, labels: Ids) -> Ids:
    """Joins groups that are about the same thing.

    `words` is a sparse matrix of which text has which word.
    """
    totals, sizes = sums(vectors, labels), np.bincount(labels).astype(float)
    uses = _word_uses(words, labels)
    products, joined = np.array([totals @ totals.T, uses @ uses.T], float), np.arange(len(sizes))
    while len(left := np.unique(joined)) > 1:
        (meanings, wordings), size = products[:, left][:, :, left], sizes[left]
        # The mean cosine between two groups' members, against that within each.
        within = ((meanings.diagonal() - size) / (size * (size - 1)).clip(1)).clip(0.05)
        by_meaning = meanings / np.outer(size, size) / np.sqrt(np.outer(within, within))
        by_words = wordings / np.sqrt(np.outer(*[wordings.diagonal()] * 2)).clip(1e-9)
        likeness = np.maximum(by_meaning / TWINS, by_words / TWIN_WORDS)
        np.fill_diagonal(likeness, -1)
        if likeness.max() < 1:
            break
        first, second = left[list(np.unravel_index(likeness.argmax(), likeness.shape))]
        products[:, first] += products[:, second]
        products[:, :, first] += products[:, :, second]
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


def profiles(vectors: Vectors, words: Any, labels: Ids) -> Vectors:
    """Returns a unit vector for each group, of its meaning and, less so, of its words."""
    zero, uses = np.zeros(1, np.float32), _word_uses(words, labels)
    return centred(np.hstack([centres(vectors, labels), WORD_SHARE * centred(uses, zero)]), zero)


def broad(groups: Vectors) -> Ids:
    """Gathers the groups that are related, and the nearest of the rest if there are many."""
    from scipy.cluster import hierarchy

    if len(groups) < 2:
        return np.zeros(len(groups), np.int64)
    tree = hierarchy.linkage(groups, "ward")
    most = max(round(1.6 * len(groups) ** 0.5), MIN_FAMILIES)
    related = hierarchy.fcluster(tree, UNRELATED, "distance")
    return np.asarray(
        (related if related.max() <= most else hierarchy.fcluster(tree, most, "maxclust")) - 1
    )


def _word_uses(words: Any, labels: Ids) -> Vectors:
    """Counts each group's words. One that many have, as "card" at a bank, counts for less."""
    sizes = np.bincount(labels)
    uses = (_one_hot(labels, len(sizes)).T @ words).toarray()
    groups = (uses > USUAL_WORD * sizes[:, None]).sum(axis=0)
    return np.asarray(uses * np.log((1 + len(sizes)) / (1 + groups)), np.float32)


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
