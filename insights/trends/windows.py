"""A selection's figures between two dates, with the filters that lead to those records."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from urllib.parse import urlencode

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from core.arrays import Ids, grouped
from feedback.extracts.facts import Facts
from feedback.filters import Filters
from insights import scales
from insights.algorithms import ratings
from insights.trends.periods import Periods, start_of_day
from search.query.selection import Selection


@dataclass(frozen=True, eq=False)
class Window:
    # Its first and last day, within those of the selection. None leaves that side open.
    start: date | None
    end: date | None
    count: int
    total: int
    ratings: NDArray[np.float64]  # Those that were given.
    nps: float | None
    # The `since` and `until` of its records, within those of the selection.
    bounds: str

    @property
    def share(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def rated(self) -> int:
        return len(self.ratings)

    @property
    def mean_rating(self) -> float | None:
        return ratings.mean(self.ratings)

    @property
    def rated_bounds(self) -> str:
        """Its bounds, with a filter that leaves out the records that have no rating."""
        if self.rated in (0, self.count):
            return self.bounds
        return f"{self.bounds}&{urlencode({'rating_min': self.ratings.min()})}"


class Timeline:
    """A selection's records, and the whole that they have a share of, ready to be cut by date.

    The whole is the records that pass the same filters, whatever they are about. If the selection
    is only filters, they are its subject, and the whole is every record of its dates.
    """

    def __init__(self, selection: Selection) -> None:
        self.selection, self.filters = selection, selection.options.filters
        unfolded = selection.unfolded()
        self.whole_is_filtered = bool(selection.text or self.filters.groups)
        if self.whole_is_filtered:
            around = replace(self.filters, groups={})
        else:
            around = Filters(since=self.filters.since, until=self.filters.until)
        self.is_part = bool(selection.text) or around != self.filters
        self.own = self.whole = unfolded.facts
        if self.is_part:
            self.whole = around.facts(selection.workspace.pk)
        used = [s.scale for s in scales.scores(scales.in_use(selection.workspace), self.own)]
        self.has_nps, self.mixes_scales = len(used) == 1 and used[0].is_nps, len(used) > 1

    def window(self, start: date | None, end: date | None) -> Window:
        """Returns the figures from the start of one day to the end of another."""
        return self._window(start, end, self.own.between(*_seconds(start, end)))

    def windows(self, periods: Periods) -> list[Window]:
        """Returns the figures of each period."""
        # The first group is of those that come before the periods.
        numbers = np.searchsorted(periods.edges, self.own.seconds, side="right")
        places = grouped(numbers, len(periods) + 1)[1:]
        spans = zip(periods.spans(), places, strict=True)
        return [self._window(*span, self.own.at(own)) for span, own in spans]

    def _window(self, start: date | None, end: date | None, found: Facts) -> Window:
        kept = self.selection.fold(found)
        total = np.ptp(np.searchsorted(self.whole.times, _seconds(start, end)))
        # A mean across scales would say nothing.
        given = np.empty(0) if self.mixes_scales else kept.given_ratings
        since, until = self.filters.since, self.filters.until
        return Window(
            start=start and max(start, timezone.localdate(since) if since else start),
            end=end and min(end, timezone.localdate(until) if until else end),
            count=kept.size,
            total=int(total) - (found.size - kept.size),
            ratings=given,
            nps=ratings.nps(given) if self.has_nps else None,
            bounds=self._bounds(start, end),
        )

    def daily(self, start: date, days: int) -> tuple[Ids, Ids]:
        """Returns the selection's count and the whole's for each day, with no duplicate folded."""
        edges = [start_of_day(start + timedelta(n)).timestamp() for n in range(days + 1)]
        counts = np.diff(np.searchsorted(self.own.times, edges))
        return counts, np.diff(np.searchsorted(self.whole.times, edges))

    def _bounds(self, start: date | None, end: date | None) -> str:
        since, until = self.filters.since, self.filters.until
        bounds = {"since": start, "until": end}
        if since and (not start or since > start_of_day(start)):
            bounds["since"] = _as_parameter(since, time.min)
        if until and (not end or until < start_of_day(end + timedelta(1))):
            bounds["until"] = _as_parameter(until, time.max)
        return urlencode({name: value.isoformat() for name, value in bounds.items() if value})


def _seconds(start: date | None, end: date | None) -> tuple[float, float]:
    low = start_of_day(start).timestamp() if start else -np.inf
    return low, start_of_day(end + timedelta(1)).timestamp() if end else np.inf


def _as_parameter(moment: datetime, implied: time) -> date:
    """Returns a moment's date, if that means the same, or else the moment."""
    local = timezone.localtime(moment)
    return local.date() if local.time() == implied else local
