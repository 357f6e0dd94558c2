"""Decides whether anything is relevant to a query, and where its matches end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Vectors

# These are in standard deviations of unrelated scores, so that they suit any model.
STRICTNESS = {"broad": -1.0, "balanced": 0.0, "strict": 1.5}
# What all of a query's words add to a statement's cosine: in deciding that it is relevant, and
# in its score. Words say more about the first.
RELEVANCE_BONUS, WORD_BONUS = 4.0, 1.5
# How far a match is above the workspace's ordinary statements, and a clear match above that.
MATCH_OFFSET, CLEAR_OFFSET = 2.1, 2.0
# Where a query is somewhat like much of the workspace, a match has to stand out further.
UPPER_SPREAD = 1.0
# So many distinct statements can match, and so many more for each that is too close to be chance.
MIN_MATCHES, MATCHES_FOR_EACH = 5, 20

# Carries the distance from the median to the 90th percentile on to about the 99th. The
# true tail is not used: a workspace may really be about some of the probes.
TAIL = 2.0
# The quantiles of unrelated subjects' scores between which a small workspace's floor lies.
FLOOR = 0.8, 0.9
# However many probes match, a score this far from unrelated towards identical always counts.
CEILING = 0.7


@dataclass(frozen=True)
class Baseline:
    """How a query scores with a statement that is picked at random."""

    mean: float
    spread: float
    # Any feedback is a little like any subject of feedback. This matters in small workspaces.
    floor: float

    @classmethod
    def from_probes(cls, off_topic: Vectors, feedback_topics: Vectors) -> Self:
        # What the nearest of so many statements reaches by chance, for half of all subjects.
        floor = np.quantile(feedback_topics, np.clip(0.5 ** (1 / feedback_topics.shape[1]), *FLOOR))
        return cls(float(off_topic.mean()), float(off_topic.std()), float(floor))


@dataclass(frozen=True)
class Bounds:
    """The best scores that off-topic queries reach in a workspace."""

    typical: float  # The best accidental match of an ordinary off-topic query.
    rare: float  # What hardly any off-topic query reaches.

    @classmethod
    def from_best_scores(cls, best_scores: Sequence[float], baseline: Baseline) -> Self:
        median, high = np.quantile(best_scores, [0.5, 0.9]).tolist()
        ceiling = baseline.mean + CEILING * (1 - baseline.mean)
        bounds = [median, median + TAIL * (high - median)]
        return cls(*(min(max(bound, baseline.floor), ceiling) for bound in bounds))

    def relevance_cutoff(self, plausibility: float) -> float:
        """Return what the best statement must score for any to match.

        A plausible query needs less.
        """
        return self.rare - plausibility * (self.rare - self.typical)


@dataclass(frozen=True)
class Calibration:
    """What off-topic queries showed about a workspace. A deployment stores it as JSON."""

    semantic: Bounds
    hybrid: Bounds
    spread: float  # The standard deviation of unrelated scores.
    # The index that was measured.
    parts: int
    turnover: int
    # How much the workspace's own statements read like feedback, from 0 to 1.
    plausibility: float = 1

    def base_cutoff(self, background: Vectors) -> float:
        """Return the lowest cosine that can match, given the query's sorted cosines with a sample.

        It rests on the middle of those and not on the best, so new matches do not move it.
        """
        median, upper = background[[len(background) // 2, len(background) * 3 // 4]]
        base_cutoff = median + UPPER_SPREAD * (upper - median) + MATCH_OFFSET * self.spread
        return min(float(base_cutoff), self.semantic.rare)

    def cutoff(self, base_cutoff: float, cosines: Vectors) -> float:
        """Return the base cutoff, raised for a rare subject, most of whose neighbours are chance.

        `cosines` are those of all the distinct statements. A close new one only makes more room.
        """
        near = cosines[cosines >= base_cutoff]
        beyond_chance = np.count_nonzero(near >= (self.semantic.typical + self.semantic.rare) / 2)
        most = MIN_MATCHES + MATCHES_FOR_EACH * beyond_chance
        return base_cutoff if len(near) <= most else float(np.partition(near, -most)[-most])


def bonus(word_shares: Vectors, whole: float) -> Vectors:
    """Return the bonus for each share of the query's words.

    Half of the words earn a third of `whole`, since one word in common is often chance.
    """
    found: Vectors = np.float32(whole) * word_shares * np.sqrt(word_shares)
    return found
