import numpy as np

from core.arrays import Ids, Vectors


def centred(vectors: Vectors, centre: Vectors) -> Vectors:
    """What all feedback shares says nothing of its subject, and is most of some models' output."""
    rest = vectors - centre
    scaled: Vectors = rest / np.linalg.norm(rest, axis=-1, keepdims=True).clip(1e-6)
    return scaled


def nearest(queries: Vectors, among: Vectors, k: int) -> tuple[Vectors, Ids]:
    """The cosines and rows of each query's nearest, best first."""
    import faiss

    k = min(k, len(among))
    cosines, rows = faiss.knn(queries, among, k, metric=faiss.METRIC_INNER_PRODUCT)
    return cosines, rows


def nearest_others(vectors: Vectors, k: int, rows: Ids | None = None) -> tuple[Vectors, Ids]:
    """The same for some of the vectors themselves, each of which is not its own neighbour."""
    own = np.arange(len(vectors)) if rows is None else rows
    cosines, found = nearest(vectors[own], vectors, k + 1)
    others = np.argsort(found == own[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(cosines, others, 1), np.take_along_axis(found, others, 1)


def vote(cosines: Vectors, labels: Ids) -> Ids:
    """For each row of neighbours, the place of the nearest one that has the winning label."""
    weights = np.exp(10 * (cosines - cosines[:, :1]))
    support = np.einsum("nij,nj->ni", labels[:, :, None] == labels[:, None, :], weights)
    return np.asarray(support.argmax(axis=1))
