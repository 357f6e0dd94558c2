"""The volume of a selection over time, its share of the feedback around it, and its ratings."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from django.utils import timezone
from django.utils.functional import cached_property

from core.arrays import Ids
from insights.algorithms import anomalies
from insights.models import Topic
from insights.models.events import Event
from insights.trends import effects, events
from insights.trends.effects import Effect
from insights.trends.periods import Coverage, Periods
from insights.trends.subjects import EARLIER_WEEKS
from insights.trends.windows import Timeline, Window
from search.query.selection import Selection


@dataclass(frozen=True, eq=False)
class Point(Window):
    start: date
    end: date
    is_spike: bool
    is_partial: bool


@dataclass(frozen=True)
class Series:
    interval: str
    points: list[Point]
    # The dated records that are before the first point, and after the last.
    earlier: Window
    later: Window
    undated: int
    timeline: Timeline
    coverage: Coverage | None

    @cached_property
    def events(self) -> list[Event]:
        """The events from the first point on, oldest first. Some may be after the last point."""
        if not self.points:
            return []
        found = events.concerning(self.timeline.selection).filter(date__gte=self.points[0].start)
        until = self.timeline.filters.until
        return list(found.filter(date__lte=timezone.localdate(until)) if until else found)

    @cached_property
    def effects(self) -> list[Effect]:
        """Before and after each event, newest first."""
        if not self.coverage:
            return []
        return [effects.measure(each, self.timeline, self.coverage) for each in self.events[::-1]]

    @cached_property
    def topic(self) -> Topic | None:
        """The topic that it charts, which a new event may concern."""
        return events.topics_of(self.timeline.selection).order_by("id").first()

    @property
    def count(self) -> int:
        return self.undated + sum(each.count for each in [self.earlier, *self.points, self.later])

    @property
    def is_part(self) -> bool:
        """Whether there is other feedback for it to have a share of."""
        return self.timeline.is_part

    @property
    def has_nps(self) -> bool:
        return self.timeline.has_nps

    @property
    def rated(self) -> int:
        return sum(point.rated for point in self.points)


def compute(selection: Selection, interval: str = "") -> Series:
    """Works out the selection's figures for each period."""
    timeline = Timeline(selection)
    if periods := Periods.covering(timeline.whole.times, interval):
        periods = periods.under(selection.workspace, timeline.filters)
        interval, points = periods.interval, _points(timeline, periods)
        first, after = periods.starts[0], periods.starts[-1]
    else:  # Any date that there is lies in the future, or before 1970.
        points, first = [], date(1970, 1, 2)
        after = first
    return Series(
        interval=interval,
        points=points,
        earlier=timeline.window(None, first - timedelta(1)),
        later=timeline.window(after, None),
        undated=timeline.own.size - len(timeline.own.times),
        timeline=timeline,
        coverage=periods.coverage if periods else None,
    )


def _points(timeline: Timeline, periods: Periods) -> list[Point]:
    windows = timeline.windows(periods)
    counts, totals = np.array([(each.count, each.total) for each in windows]).T
    return [
        Point(
            **vars(window),
            is_spike=timeline.is_part and _is_spike(counts, totals, place),
            is_partial=bool(is_partial),
        )
        for place, (window, is_partial) in enumerate(zip(windows, periods.partial, strict=True))
    ]


def _is_spike(counts: Ids, totals: Ids, place: int) -> bool:
    span = slice(max(place - EARLIER_WEEKS, 0), place + 1)
    return bool(anomalies.spikes(counts[None, span], totals[span], watched=len(counts))[0])
