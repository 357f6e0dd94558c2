"""Cuts time into days, weeks, months, quarters or years of the site's time zone.

`times` are seconds since 1970 in rising order, as `Facts.times` gives them.
"""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Self

import numpy as np
from dateutil.relativedelta import relativedelta
from django.utils import timezone
from django.utils.functional import cached_property
from numpy.typing import NDArray

from core.arrays import Ids
from feedback.extracts.facts import Numbers
from feedback.filters import Filters
from workspaces.models import Workspace

DAY = 86_400
STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
MAX_PERIODS = 120
# With more periods than this, the next interval reads better.
COMFORTABLE = {"day": 45, "week": 75, "month": 72, "quarter": 60}
# The oldest records, up to this share, may not squeeze the rest into fewer periods than this.
STRAGGLERS, FEWEST_PERIODS = 0.02, 8
# A day is cut short if its missing hours usually bring so many records.
MISSED_RECORDS = 5


@dataclass(frozen=True)
class Coverage:
    """The time for which feedback is known, in seconds since 1970. It stops just before `end`."""

    start: float
    end: float

    @classmethod
    def of(cls, times: Numbers) -> Self:
        """Returns the time from the first of these records' days to the last, or to now."""
        first, last = float(times[0]), float(times[-1])
        start = start_of_day(local_date(first)).timestamp()
        end = start_of_day(local_date(last) + timedelta(1)).timestamp()
        # A file that was exported at noon lacks half of its last day.
        if _usual_count(times, start, first, days=range(1, 8)) >= MISSED_RECORDS:
            start = first
        if _usual_count(times, last, end, days=range(-7, 0)) >= MISSED_RECORDS:
            end = last + 0.001
        return cls(start, min(end, timezone.now().timestamp()))

    @property
    def days(self) -> tuple[date, date]:
        """The first and the last day that are known at all."""
        return local_date(self.start), local_date(self.end - 0.002)

    @property
    def whole_days(self) -> tuple[date, date]:
        """The first and the last day that are known in full."""
        return local_date(self.start - 0.001) + timedelta(1), local_date(self.end) - timedelta(1)

    def under(self, workspace: Workspace, filters: Filters) -> Self:
        """Returns the coverage of records that these filters have chosen.

        Where the workspace goes on beyond a filter's date, the days up to it are known to be quiet.
        """
        start, end, records = self.start, self.end, workspace.feedback
        if since := filters.since:
            goes_on = records.filter(submitted_at__lt=since).exists()
            start = max(since.timestamp(), 0 if goes_on else start)
        if until := filters.until:
            now, limit = timezone.now(), until.timestamp() + 0.001
            goes_on = records.filter(submitted_at__gt=until, submitted_at__lte=now).exists()
            end = limit if goes_on else min(end, limit)
        return replace(self, start=start, end=end)


@dataclass(frozen=True)
class Periods:
    interval: str
    starts: list[date]  # With one more, where the last ends.
    coverage: Coverage

    @classmethod
    def covering(
        cls, times: Numbers, interval: str = "", max_periods: int = MAX_PERIODS
    ) -> Self | None:
        """Returns the periods that cover these times: the latest, if there are too many.

        Without an interval, one is chosen that covers all but a few stragglers at worst. A date in
        the future is taken for a mistake.
        """
        past = after_1970(times, timezone.now().timestamp() + DAY)
        if not len(past):
            return None
        first, last = local_date(past[0]), local_date(past[-1])
        if interval:
            return cls(interval, _starts(interval, first, last, max_periods), Coverage.of(past))
        bulk = local_date(past[int(STRAGGLERS * (len(past) - 1))])
        interval = _best_interval(first, bulk, last, max_periods)
        reach = _starts(interval, first, last, max_periods)
        within = past[np.searchsorted(past, start_of_day(reach[0]).timestamp()) :]
        starts = _starts(interval, local_date(within[0]), last, max_periods)
        # Stragglers beyond empty periods do not show that the feedback had begun.
        return cls(interval, starts, Coverage.of(past if starts == reach else within))

    def under(self, workspace: Workspace, filters: Filters) -> Self:
        """Returns the same periods, with the filters' dates deciding which are partial."""
        return replace(self, coverage=self.coverage.under(workspace, filters))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def edges(self) -> NDArray[np.float64]:
        return np.array([start_of_day(day).timestamp() for day in self.starts])

    @property
    def partial(self) -> NDArray[np.bool_]:
        """Which periods the data, a filter or the present cuts short."""
        return (self.edges[:-1] < self.coverage.start) | (self.edges[1:] > self.coverage.end)

    def counts(self, times: Numbers) -> Ids:
        ends = np.searchsorted(times, self.edges)
        return ends[1:] - ends[:-1]

    def levels(self, times: Numbers) -> list[int]:
        """Returns counts for a line that has no room to label a partial period.

        Such a period is widened into its neighbour, to its full length, so that it is no dip.
        """
        levels, known = self.counts(times), self.coverage
        for place in np.flatnonzero(self.partial):
            length = self.edges[place + 1] - self.edges[place]
            start = known.start if self.edges[place] < known.start else known.end - length
            levels[place] = np.ptp(np.searchsorted(times, [start, start + length]))
        return list(levels.tolist())

    def spans(self) -> list[tuple[date, date]]:
        return [(a, b - timedelta(1)) for a, b in pairwise(self.starts)]


def after_1970(times: Numbers, end: float) -> Numbers:
    """Returns the times that are after the start of 1970, and before `end`."""
    return times[np.searchsorted(times, 0, side="right") : np.searchsorted(times, end)]


def _usual_count(times: Numbers, start: float, end: float, days: range) -> float:
    """Returns the median number of records between these times on days nearby.

    An hour is left out at each end, for the sake of summer time and of dates with no time.
    """
    shifts = DAY * np.array(days)
    firsts = np.searchsorted(times, start + 3_600 + shifts, side="right")
    return float(np.median((np.searchsorted(times, end - 3_600 + shifts) - firsts).clip(0)))


def _starts(interval: str, first: date, last: date, limit: int) -> list[date]:
    step = STEPS[interval]
    if months := step.months + 12 * step.years:
        starts = [date(last.year, last.month - (last.month - 1) % months, 1) + step]
    else:  # Weeks end on the last day, so that the newest has all its days.
        starts = [last + timedelta(1)]
    while starts[0] > first and len(starts) <= limit:
        starts.insert(0, starts[0] - step)
    return starts


def _best_interval(first: date, bulk: date, last: date, limit: int) -> str:
    """Returns the interval for records from `first` to `last`, nearly all from `bulk` on."""

    def needed(interval: str, start: date) -> int:
        return len(_starts(interval, start, last, limit + 1)) - 1

    fitting = [n for n, most in COMFORTABLE.items() if needed(n, bulk) <= min(most, limit)]
    finest, *coarser = [*fitting, "year"]
    for interval in [finest, *(n for n in coarser if needed(n, bulk) >= FEWEST_PERIODS)]:
        if needed(interval, first) <= limit:
            return interval
    return finest


def local_date(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, timezone.get_current_timezone()).date()


def start_of_day(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
