"""Tells a real match from an accidental one, given the best scores of off-topic queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from search.encoders.spec import Vectors

# Each moves the threshold by so many standard deviations of unrelated scores.
STRICTNESS = {"broad": -1.5, "balanced": 0.0, "strict": 1.5}
# Carries the distance from the median to the 90th percentile on to about the 99th. The
# true tail is not used: a workspace may really be about some of the probes.
TAIL = 2.0
# However many probes match, a score this far from unrelated towards identical always counts.
CEILING = 0.7


@dataclass(frozen=True)
class Chance:
    """How a query scores with a record that is picked at random."""

    mean: float
    spread: float
    # Any feedback is a little like any subject of feedback. This matters in small workspaces.
    floor: float

    @classmethod
    def of(cls, off_topic: Vectors, feedback_topics: Vectors) -> Self:
        floor = np.quantile(feedback_topics, 0.8)
        return cls(float(off_topic.mean()), float(off_topic.std()), float(floor))


@dataclass(frozen=True)
class Bounds:
    typical: float  # The best accidental match of an ordinary off-topic query.
    rare: float  # What hardly any off-topic query reaches.

    @classmethod
    def of(cls, best_scores: Sequence[float], chance: Chance) -> Self:
        median, high = np.quantile(best_scores, [0.5, 0.9]).tolist()
        ceiling = chance.mean + CEILING * (1 - chance.mean)
        bounds = [median, median + TAIL * (high - median)]
        return cls(*(min(max(bound, chance.floor), ceiling) for bound in bounds))

    def threshold(self, plausibility: float, best: float, spread: float) -> float:
        """A plausible query needs less proof. Once one record gives it, those near it count too."""
        proof = self.rare - plausibility * (self.rare - self.typical)
        if best < proof:
            return proof
        return min(max(best - 1.5 * spread, self.typical), self.rare)


@dataclass(frozen=True)
class Calibration:
    semantic: Bounds
    hybrid: Bounds
    spread: float  # The standard deviation of unrelated scores.
    # The index that was measured.
    parts: int
    turnover: int
