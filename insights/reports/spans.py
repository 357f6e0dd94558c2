"""Runs of whole days: the report's period, and those that it is compared with."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

import numpy as np
from django.utils import timezone
from django.utils.functional import cached_property

from feedback.extracts.facts import Facts, Numbers
from insights.charts import days_name
from insights.trends.periods import after_1970, local_date, start_of_day
from workspaces.models import Workspace

# Arithmetic on days stays between these, well inside the calendar.
EARLIEST, LATEST = date(1000, 1, 1), date(9000, 1, 1)


@dataclass(frozen=True)
class Span:
    since: date
    until: date

    @classmethod
    def ending(cls, last: date, days: int) -> Self:
        return cls(date.fromordinal(max(last.toordinal() - days + 1, 2)), last)

    @classmethod
    def covering(cls, facts: Facts) -> Self | None:
        """Returns the days that these records span. A date in the future is a mistake."""
        past = after_1970(facts.times, _tomorrow().timestamp())
        return cls(local_date(past[0]), local_date(past[-1])) if len(past) else None

    def __str__(self) -> str:
        return days_name(self.since, self.until)

    @property
    def days(self) -> int:
        return (self.until - self.since).days + 1

    @property
    def length(self) -> str:
        return f"{self.days:,} days" if self.days > 1 else "day"

    @property
    def filters(self) -> dict[str, str]:
        return {"since": self.since.isoformat(), "until": self.until.isoformat()}

    @cached_property
    def start(self) -> float:
        return start_of_day(self.since).timestamp()

    @cached_property
    def end(self) -> float:
        return start_of_day(self.until + timedelta(1)).timestamp()

    def before(self, days: int) -> Self:
        """Returns so many days that end where this begins."""
        return self.ending(self.since - timedelta(1), days)

    def of(self, facts: Facts) -> Facts:
        """Returns the facts of the records that are dated within it."""
        return facts.between(self.start, self.end)

    def times(self, facts: Facts) -> Numbers:
        """Returns the dates of those records, in order."""
        return facts.times[slice(*np.searchsorted(facts.times, [self.start, self.end]))]


def day_of(moment: datetime) -> date:
    """Returns a filter's day in the site's time zone, kept inside the calendar."""
    if not EARLIEST < moment.date() < LATEST:
        return min(max(moment.date(), EARLIEST), LATEST)
    return timezone.localdate(moment)


def last_day(workspace: Workspace) -> date | None:
    """Returns the last day that has feedback, which may be long before today."""
    dates = workspace.feedback.filter(submitted_at__lt=_tomorrow()).order_by("-submitted_at")
    latest = dates.values_list("submitted_at", flat=True).first()
    return day_of(latest) if latest else None


def slices(facts: Facts, most: int, records_each: int) -> list[Span]:
    """Cuts the records' days into spans of one length, so that none looks like a fall."""
    if not (whole := Span.covering(facts)):
        return []
    times = whole.times(facts)
    days = (whole.until - local_date(times[len(times) // 100])).days + 1
    length = -(-days // min(most, max(len(times) // records_each, 4)))
    ends = [whole.until - timedelta(back) for back in range(0, days, length)]
    return [Span.ending(end, length) for end in reversed(ends)]


def _tomorrow() -> datetime:
    return start_of_day(timezone.localdate() + timedelta(1))
