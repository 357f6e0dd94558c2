"""Cuts time into days, weeks or months of the site's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, Self

import numpy as np
from dateutil.relativedelta import relativedelta
from django.utils import timezone

from core.arrays import Ids

STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
}
MAX_PERIODS = 120


@dataclass(frozen=True)
class Periods:
    interval: str
    starts: list[date]  # With one more, where the last ends.

    @classmethod
    def covering(
        cls, seconds: Any, interval: str = "", max_periods: int = MAX_PERIODS
    ) -> Self | None:
        """Returns the periods that cover these times: the latest, if there are too many.

        A date in the future is taken for a mistake.
        """
        past = seconds[(seconds > 0) & (seconds < timezone.now().timestamp() + 86_400)]
        if not len(past):
            return None
        first, last = local_date(past.min()), local_date(past.max())
        days = (last - local_date(np.quantile(past, 0.02))).days
        interval = interval or _interval_for(days, max_periods)
        # Weeks end on the last day, so that the newest is never a partial one.
        end = last + timedelta(1) if interval != "month" else last.replace(day=1) + STEPS["month"]
        starts = [end]
        while starts[0] > first and len(starts) <= max_periods:
            starts.insert(0, starts[0] - STEPS[interval])
        return cls(interval, starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def indexes(self, seconds: Any) -> Ids:
        """Returns the index of each time's period, or -1."""
        edges = [start_of_day(day).timestamp() for day in self.starts]
        found = np.searchsorted(edges, seconds, side="right") - 1
        return np.where(found < len(self), found, -1)

    def counts(self, seconds: Any) -> Ids:
        return np.bincount(self.indexes(seconds) + 1, minlength=len(self) + 1)[1:]

    def spans(self) -> list[tuple[date, date]]:
        return [(a, b - timedelta(1)) for a, b in zip(self.starts, self.starts[1:], strict=False)]


def _interval_for(days: int, max_periods: int) -> str:
    if days < 45:
        return "day"
    return "week" if days < 7 * min(max_periods, 75) else "month"


def local_date(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, timezone.get_current_timezone()).date()


def start_of_day(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
