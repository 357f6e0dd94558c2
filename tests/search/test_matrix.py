import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.encoders.encoder import unit
from search.index.matrix import Matrix


@given(st.integers(0, 10**6), st.sampled_from([0, 5]), st.integers(1, 40))
def test_the_matrix_answers_as_exact_search_does_through_any_changes(seed, crowding, limit):
    chance = np.random.default_rng(seed)
    centre = crowding * chance.standard_normal(32)  # Some models put every vector close together.

    def vectors(count):
        return unit((centre + chance.standard_normal((count, 32))).astype("f4"))

    matrix, alive, last = Matrix.empty(32), {}, 0
    for step in range(5):
        records = np.repeat(np.arange(100) + step * 100, chance.integers(1, 4, 100))
        ids, added = last + 1 + np.arange(len(records)), vectors(len(records))
        matrix, last = matrix.with_added(ids, records, added), ids[-1]
        alive |= dict(zip(ids, zip(records, added, strict=True), strict=True))
        gone = chance.choice(list(alive), int(len(alive) * chance.random() * 0.9), replace=False)
        matrix = matrix.with_removed(gone)
        for embedding in gone:
            del alive[embedding]

    [query], allowed = vectors(1), chance.choice(500, 300)
    best = {}
    for record, vector in alive.values():
        if record in allowed:
            best[record] = max(best.get(record, -1), float(vector @ query))
    exact = sorted(best.values(), reverse=True)
    scores = matrix.score(query).among(allowed)
    hits = scores.top(limit)
    assert [hit.similarity for hit in hits] == pytest.approx(exact[:limit], abs=1e-6)
    assert [best[hit.record] for hit in hits] == pytest.approx(exact[:limit], abs=1e-6)
    threshold = float(np.mean(exact or [0])) + 1e-5
    assert scores.at_least(threshold).count() == sum(score >= threshold for score in exact)
