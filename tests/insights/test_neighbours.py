import numpy as np
import pytest

from insights.algorithms import neighbours


@pytest.mark.parametrize(("count", "k"), [(0, 3), (1, 1), (5, 9), (100, 7), (1003, 1), (1003, 16)])
@pytest.mark.parametrize("distinct", [3, 10**4])
def test_the_nearest_are_those_of_a_full_sort(count, k, distinct, monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK_CELLS", 7_000)
    rng = np.random.default_rng(0)
    pool = neighbours.centred(rng.normal(size=(distinct, 8)).astype(np.float32), 0)
    queries, among = (pool[rng.integers(distinct, size=size)] for size in [200, count])
    cosines, rows = neighbours.nearest(queries, among, k)
    scores = queries @ among.T
    assert cosines == pytest.approx(-np.sort(-scores)[:, :k], abs=1e-6)
    assert cosines == pytest.approx(np.take_along_axis(scores, rows, 1), abs=1e-6)
    assert all(len(set(row)) == min(k, count) for row in rows)
