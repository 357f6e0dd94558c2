"""How much of the scan k-means partitions would save, if a search read only the nearest ones."""

import numpy as np

from benchmarks.scale.corpus import MATCHES, Corpus

RECALLS = [0.9, 0.99, 0.999]
QUERIES, BLOCK = 50, 20_000


def measure(corpus: Corpus) -> dict[str, dict[float, float]]:
    """Returns the share of the vectors that must be read for each mean recall."""
    from sklearn.cluster import KMeans

    count, queries = 2 * round(corpus.size**0.5), corpus.queries[:QUERIES]
    means = KMeans(count, init="random", max_iter=10, random_state=0)
    centres = means.fit(corpus.vectors[:: max(corpus.size // (40 * count), 1)]).cluster_centers_
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    blocks = (corpus.vectors[start : start + BLOCK] for start in range(0, corpus.size, BLOCK))
    own = np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
    shares = np.bincount(own, minlength=count) / corpus.size
    needed: dict[str, list[float]] = {"nearest ten": [], MATCHES: []}
    for query in queries:
        order, read = np.argsort(-centres @ query), np.empty(count)
        read[order] = shares[order].cumsum()
        best = np.argsort(-(corpus.vectors @ query))
        needed["nearest ten"] += read[own[best[:10]]].tolist()
        needed[MATCHES] += read[own[best[: corpus.matches]]].tolist()
    return {
        name: {recall: float(np.quantile(found, recall)) for recall in RECALLS}
        for name, found in needed.items()
    }
