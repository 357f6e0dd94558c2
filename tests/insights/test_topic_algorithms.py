"""The classifier of statements and the estimator of counts, on made-up numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insights.algorithms import boundary, sampling


def check(likelihoods, truth, count, rng):
    """Answers `count` draws, in rounds between which the model changes its mind."""
    left, rows = np.arange(len(truth)), []
    while len(rows) < count:
        picks = sampling.draw(likelihoods[left] ** rng.uniform(0.8, 1.2), 10, rng)
        rows += [(*pick[1:], truth[left[pick.position]]) for pick in picks]
        left = np.delete(left, [pick.position for pick in picks])
    draws = sampling.Draws._make(map(np.array, zip(*rows[:count], strict=True)))
    return sampling.interval(draws, len(truth))


@pytest.mark.parametrize("mistake", [-1.5, 0, 1.5])
def test_a_check_is_unbiased_and_its_interval_holds_however_wrong_the_model(mistake):
    rng = np.random.default_rng(0)
    odds = rng.normal(-3, 2, 1_000)
    truth = rng.random(1_000) < boundary.likelihoods(odds)
    model = boundary.likelihoods(odds + mistake)
    few, many = (np.array([check(model, truth, n, rng) for _ in range(100)]) for n in (25, 100))
    counts, lows, highs = many.T
    assert counts.mean() == pytest.approx(truth.sum(), rel=0.06)
    assert ((lows <= truth.sum()) & (truth.sum() <= highs)).mean() >= 0.85
    assert np.median(highs - lows) < 0.7 * np.median(few[:, 2] - few[:, 1])


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=2, max_size=40), st.data())
def test_an_interval_holds_its_estimate_and_nothing_impossible(records, data):
    likelihoods, truth = map(np.array, zip(*records, strict=True))
    count = data.draw(st.integers(2, len(records)))
    estimate, low, high = check(likelihoods, truth, count, np.random.default_rng(0))
    assert 0 <= low <= estimate <= high <= len(records)
    if count == len(records):
        assert low == high == truth.sum()


@given(st.integers(1, 5_000), st.integers(1, 200))
def test_a_pool_has_the_closest_records_and_grows_slowly(size, whole):
    kept = boundary.thinned(-np.arange(size, dtype=np.float32), whole).tolist()
    assert kept[:whole] == list(range(min(whole, size)))
    assert len(set(kept)) == len(kept) <= whole * (1 + np.log(max(size / whole, 1))) + 1


@pytest.mark.parametrize("marked", [60, 200])
def test_marks_on_records_teach_which_statements_match(marked):
    """Each record has five statements. Only complaints about the first subject match."""
    rng, size = np.random.default_rng(0), 2_000
    subjects, tones = rng.integers(10, size=size), rng.integers(2, size=size)
    vectors = np.eye(32)[subjects] + rng.normal(0, 0.05, (size, 32))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    ones, is_match = np.ones(size, np.float32), (subjects == 0) & (tones == 0)
    # The prior takes in the other tone, and a second subject.
    priors = np.where(subjects < 2, ones, -4 * ones)
    every = boundary.Statements(
        np.arange(size) // 5, vectors, ones, ones / 2.5, np.eye(4)[tones], priors
    )
    truth = is_match.reshape(-1, 5).any(axis=1)
    pool, asked = boundary.Pool(vectors[is_match][0], every, vectors), [int(truth.argmax())]

    def learn():
        own = every.where(np.isin(every.records, asked))
        marks = boundary.Marks(own, truth[np.sort(asked)], np.zeros(len(own.records), bool))
        return boundary.learn(pool, marks).odds(every)

    while len(asked) < marked:
        doubts = np.abs(learn().reshape(-1, 5).max(axis=1))
        doubts[asked] = np.inf
        asked += np.argsort(doubts)[: marked // 20].tolist()
    found = learn() > 0
    assert 2 * (found & is_match).sum() / (found.sum() + is_match.sum()) > 0.85
