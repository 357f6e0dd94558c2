"""Checks a topic's count against a person's answers about a random sample of its records."""

from dataclasses import dataclass

import numpy as np

from insights.algorithms import sampling
from insights.models import Topic

# Fewer answers than this give no interval that can be relied on.
MIN_ANSWERS = 20


@dataclass(frozen=True)
class Estimate:
    """How many records are truly about a topic, with a 90% confidence interval."""

    count: int
    low: int
    high: int
    answers: int


def estimate(topic: Topic) -> Estimate | None:
    """Returns the checked count for the whole workspace, or None without enough answers."""
    answered = topic.draws.exclude(is_match=None).order_by("id")
    rows = list(answered.values_list("chance", "likelihood", "expected", "variance", "is_match"))
    if len(rows) < MIN_ANSWERS:
        return None
    draws = sampling.Draws._make(map(np.array, zip(*rows, strict=True)))
    count, low, high = map(round, sampling.interval(draws, topic.check_size))
    return Estimate(count, low, high, len(rows))
