"""A workspace's rating scales, and the figure that sums up the ratings on each."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Ids, union
from feedback.extracts import values
from feedback.extracts.facts import Facts, Numbers
from insights.algorithms import ratings
from workspaces.models import Workspace

TOPS = [5, 7, 10, 100]
NPS_TOP = 10
# A scale holds this share of its ratings, so that a mistyped one does not change it.
HELD = 0.98
# A source with fewer ratings may lack high ones by chance, and is taken to be like the rest.
MIN_RATINGS = 5


@dataclass(frozen=True, eq=False)
class Scale:
    top: int | None  # None for a scale that is not known.
    lowest: float
    sources: list[str]  # The one with most ratings comes first. A lone scale may name none.
    records: Ids | None  # Those rated on it, in a workspace that has other scales too.

    @property
    def is_nps(self) -> bool:
        return self.top == NPS_TOP

    @property
    def name(self) -> str:
        return "NPS" if self.is_nps else "Mean rating"

    @property
    def short_name(self) -> str:
        return "NPS" if self.is_nps else "rating"

    def score(self, facts: Facts) -> "Score | None":
        given = (facts if self.records is None else facts.among(self.records)).given_ratings
        if not len(given):
            return None
        nps = ratings.nps(given) if self.is_nps else None
        return Score(self, len(given), float(given.mean()), nps)

    def signed(self, difference: float) -> str:
        """Writes a difference between two scores."""
        return signed(difference, 1 if self.is_nps else 2)


class Score(NamedTuple):
    scale: Scale
    rated: int
    mean_rating: float
    nps: float | None

    def __str__(self) -> str:
        if self.nps is None:
            return f"{self.mean_rating:.2f}"
        return f"{round(self.nps):+}".replace("-", "−") if round(self.nps) else "0"

    @property
    def value(self) -> float:
        return self.mean_rating if self.nps is None else self.nps

    @property
    def phrase(self) -> str:
        if self.nps is not None:
            return f"NPS {self}"
        return f"{self} out of {self.scale.top}" if self.scale.top else str(self)

    def impact_of(self, part: Facts) -> float | None:
        """Returns this score, less what it would be without some of its records."""
        if not (own := self.scale.score(part)) or own.rated >= self.rated:
            return None
        return (own.value - self.value) * own.rated / (self.rated - own.rated)


def signed(difference: float, places: int = 2) -> str:
    """Writes a difference with its sign. One that rounds to zero has none."""
    text = f"{abs(difference):.{places}f}"
    return f"{'−' if difference < 0 else '+'}{text}" if float(text) else text


def in_use(workspace: Workspace) -> list[Scale]:
    """Returns the workspace's scales. Each source is taken to keep to one."""
    every = Facts.of(workspace.pk)
    if not len(every.given_ratings):
        return []
    if every.given_ratings.min() >= 1 and every.given_ratings.max() <= TOPS[0]:  # The usual case.
        return [Scale(TOPS[0], 1, [], None)]
    rated = every.where(~np.isnan(every.ratings))
    by_source = values.commonest(rated, "source").records
    if (unnamed := values.having(rated, "source", [""])).size:
        by_source[""] = unnamed
    given = {source: _counted(own.ratings) for source, own in by_source.items()}
    by_top: dict[int | None, list[str]] = defaultdict(list)
    usual = _top(_counted(rated.ratings))
    for source in sorted(given, key=lambda each: -given[each].total()):
        by_top[_top(given[source]) if given[source].total() >= MIN_RATINGS else usual].append(
            source
        )
    return [
        Scale(
            top,
            min(min(given[source]) for source in sources),
            sources,
            union(by_source[source].records for source in sources) if len(by_top) > 1 else None,
        )
        for top, sources in by_top.items()
    ]


def scores(scales: list[Scale], facts: Facts) -> list[Score]:
    """Returns the records' score on each scale that they use, the most used first."""
    found = [score for scale in scales if (score := scale.score(facts))]
    return sorted(found, key=lambda score: -score.rated)


def _counted(given: Numbers) -> Counter[float]:
    distinct, counts = np.unique(given, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _top(given: Counter[float]) -> int | None:
    """Returns the highest rating of the scale that these ratings are on."""
    needed = HELD * given.total()
    for top in TOPS:
        if sum(count for rating, count in given.items() if 0 <= rating <= top) >= needed:
            # Thumbs up and down are not out of five.
            return top if max(given) > 1 or min(given) > 0 else None
    return None
