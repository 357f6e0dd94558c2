"""Ranking metrics, and confidence intervals for their means."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple, Protocol

import numpy as np

METRICS = ["hit_rate", "precision", "recall", "mrr", "ndcg"]
# With fewer searches than this, no difference is called real.
LEAST_QUERIES = 5


class Relevant(Container[int], Protocol):
    def __len__(self) -> int: ...


class Interval(NamedTuple):
    """A mean and its 95% confidence interval."""

    mean: float
    low: float
    high: float


def at_k(ranked: Sequence[int], relevant: Relevant, k: int) -> dict[str, float]:
    """Returns METRICS for the first k results.

    An empty place counts as wrong, and there must be a relevant record.
    """
    ranks = [rank for rank, record in enumerate(ranked[:k], 1) if record in relevant]
    ideal = range(1, min(len(relevant), k) + 1)
    return {
        "hit_rate": float(bool(ranks)),
        "precision": len(ranks) / k,
        "recall": len(ranks) / len(relevant),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg": _gain(ranks) / _gain(ideal),
    }


def interval(values: Sequence[float]) -> Interval:
    """Returns the mean of values from 0 to 1, with its interval.

    That is Wilson's if each value is 0 or 1, and otherwise Student's.
    """
    from scipy import stats

    if set(values) <= {0, 1}:
        wilson = stats.binomtest(int(sum(values)), len(values)).proportion_ci(method="wilson")
        return Interval(float(np.mean(values)), float(wilson.low), float(wilson.high))
    return _student(values, lowest=0)


def difference(after: Sequence[float], before: Sequence[float]) -> Interval:
    """Returns the mean change in score, with its interval.

    Pairing by search cancels out how hard each is.
    """
    return _student([a - b for a, b in zip(after, before, strict=True)], lowest=-1)


def verdict(change: Interval, queries: int) -> str:
    """Returns better, worse, unclear or too_few."""
    if queries < LEAST_QUERIES:
        return "too_few"
    return "better" if change.low > 0 else "worse" if change.high < 0 else "unclear"


def _student(values: Sequence[float], lowest: float) -> Interval:
    from scipy import stats

    mean = float(np.mean(values))
    if len(values) < 2:
        return Interval(mean, lowest, 1)
    margin = float(
        stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5
    )
    return Interval(mean, max(mean - margin, lowest), min(mean + margin, 1))


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)
