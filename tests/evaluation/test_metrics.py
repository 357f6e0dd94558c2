import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler

from evaluation import curves, distances, metrics
from evaluation.cases import Records

IDS = st.integers(0, 40)
SEEDS = st.integers(0, 10**6)


@given(st.lists(IDS, min_size=1, unique=True), st.sets(IDS, min_size=1), st.integers(1, 20))
def test_metrics_agree_with_trec_eval(ranked, relevant, k):
    names = {"hit_rate": f"success_{k}", "precision": f"P_{k}", "recall": f"recall_{k}"}
    names |= {"mrr": "recip_rank", "ndcg": f"ndcg_cut_{k}"}
    judge = pytrec_eval.RelevanceEvaluator(
        {"q": {str(r): 1 for r in relevant}}, set(names.values())
    )
    theirs = judge.evaluate({"q": {str(r): -float(place) for place, r in enumerate(ranked[:k])}})[
        "q"
    ]
    ours = metrics.at_k(ranked, Records(np.array(sorted(relevant))), k)
    assert ours == pytest.approx({name: theirs[other] for name, other in names.items()})


def test_finding_nothing_scores_nothing():
    assert set(metrics.at_k([], {1}, 10).values()) == {0}


@given(SEEDS, st.integers(5, 60))
def test_the_verdict_is_a_paired_t_test(seed, count):
    before, after = np.random.default_rng(seed).random((2, count)) * [[0.8], [1]]
    test = stats.ttest_rel(after, before)
    wanted = "unclear" if test.pvalue > 0.05 else "better" if test.statistic > 0 else "worse"
    assert metrics.verdict(metrics.difference(after, before), count) == wanted


@pytest.mark.parametrize("draw", [lambda r: r.beta(4, 1, 40), lambda r: r.random(50) < 0.8])
def test_intervals_hold_the_truth_about_95_times_in_100(draw):
    chance = np.random.default_rng(0)
    intervals = [metrics.interval(draw(chance).tolist()) for _ in range(400)]
    assert 0.91 < np.mean([low <= 0.8 <= high for _, low, high in intervals]) < 0.99


def test_a_few_successes_prove_little():
    assert metrics.interval([1, 1, 1]).low < 0.5
    assert metrics.verdict(metrics.difference([0, 0], [1, 1]), 2) == "too_few"


@given(SEEDS, st.integers(1, 12), st.integers(1, 30))
def test_distances_agree_with_scipy(seed, k, block):
    chance = np.random.default_rng(seed)
    records = np.repeat(np.arange(30), chance.integers(1, 3, 30))
    vectors = chance.normal(1, [0.2, 1, 3, 1], (len(records), 4)).astype("f4")
    queries, skips = chance.normal(1, 1, (3, 4)).astype("f4"), list(chance.integers(0, 30, (3, 2)))
    masks = [records // block == number for number in range(29 // block + 1)]
    found = distances.rankings(lambda: [(records[m], vectors[m]) for m in masks], queries, skips, k)
    scaled = StandardScaler().fit(vectors).transform
    for suffix, (a, b) in {
        "": (queries, vectors),
        "_standardised": map(scaled, [queries, vectors]),
    }.items():
        gaps = {"cosine": cdist(a, b, "cosine"), "dot": -a @ b.T, "euclidean": cdist(a, b)}
        for name, rows in gaps.items():
            for row, skip, ours in zip(rows, skips, found[name + suffix], strict=True):
                best = {r: row[records == r].min() for r in range(30) if r not in skip}
                assert [best[r] for r in ours] == pytest.approx(sorted(best.values())[:k], abs=1e-4)


@given(SEEDS)
def test_the_proposed_threshold_has_the_best_mean_f1(seed):
    chance = np.random.default_rng(seed)
    truth = chance.random((4, 30)) < [[0.3], [0.5], [0.1], [0]]
    scores = chance.normal(0.3 + 0.2 * truth, 0.1).astype("f4")
    curve = curves.curve(
        [
            curves.Tally(curves.reaching(s[t]), curves.reaching(s), t.sum(), 0.4)
            for s, t in zip(scores, truth, strict=True)
        ]
    )

    def mean_f1(threshold):
        return f1_score(truth, scores >= np.float64(threshold), average="samples", zero_division=1)

    assert curve.best.f1 == pytest.approx(mean_f1(curve.best.threshold))
    assert curve.automatic.f1 == pytest.approx(mean_f1(0.4))
    assert curve.best.f1 >= max(point.f1 for point in curve.points)
