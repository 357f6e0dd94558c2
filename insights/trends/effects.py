"""Holds the days before an event against as many from it on."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

import numpy as np

from insights.algorithms import changes
from insights.models.events import Event
from insights.trends.periods import Coverage
from insights.trends.windows import Timeline, Window

WINDOW_DAYS = 28
# How often chance may pass for a change. Windows that still grow are looked at again each day.
FALSE_CHANGES, FALSE_EARLY_CHANGES = 0.05, 0.01
# Fewer days than this do not show how much the days vary.
MIN_DAYS = 3
MIN_RECORDS = 10


class Verdict(StrEnum):
    ROSE = "rose"
    FELL = "fell"
    UNCHANGED = "no_clear_change"
    TOO_EARLY = "too_early"
    TOO_FEW = "too_few"

    @property
    def label(self) -> str:
        return {
            Verdict.ROSE: "Rose beyond chance",
            Verdict.FELL: "Fell beyond chance",
            Verdict.UNCHANGED: "No clear change",
            Verdict.TOO_EARLY: "Too early to tell",
            Verdict.TOO_FEW: "Too little feedback to tell",
        }[self]


@dataclass(frozen=True)
class Effect:
    event: Event
    # On the share, or on the count if the selection is all the feedback.
    verdict: Verdict
    rating_verdict: Verdict | None = None
    days: int = 0  # On each side. With none there are no windows.
    before: Window | None = None
    after: Window | None = None

    @property
    def windows(self) -> list[Window]:
        return [self.before, self.after] if self.before and self.after else []


def measure(event: Event, timeline: Timeline, coverage: Coverage) -> Effect:
    """Compares up to four weeks on each side. The event's own day is the first of those after."""
    first, last = coverage.whole_days
    known_before, known_after = (event.date - first).days, (last - event.date).days + 1
    days = min(known_before, known_after, WINDOW_DAYS)
    if days >= 7:  # Whole weeks, so that both sides have the same weekdays.
        days -= days % 7
    will_grow = known_after < min(known_before, WINDOW_DAYS)
    if days < 1:
        return Effect(event, Verdict.TOO_EARLY if will_grow else Verdict.TOO_FEW)
    start = event.date - timedelta(days)
    before = timeline.window(start, event.date - timedelta(1))
    after = timeline.window(event.date, event.date + timedelta(days - 1))

    def judge(p_value: float, growth: float, records: int) -> Verdict:
        if days >= MIN_DAYS and p_value < (FALSE_EARLY_CHANGES if will_grow else FALSE_CHANGES):
            return Verdict.ROSE if growth > 0 else Verdict.FELL
        if will_grow:
            return Verdict.TOO_EARLY
        return Verdict.UNCHANGED if records >= MIN_RECORDS and days >= MIN_DAYS else Verdict.TOO_FEW

    if timeline.is_part:
        growth = (after.share or 0) - (before.share or 0)
        records = min(before.count + after.count, before.total, after.total)
    else:
        growth, records = after.count - before.count, before.count + after.count
    verdict = judge(_volume_p_value(timeline, start, days), growth, records)
    rating_verdict = None
    if before.mean_rating is not None and after.mean_rating is not None:
        rating_verdict = judge(
            changes.mean_p_value(before.ratings, after.ratings),
            after.mean_rating - before.mean_rating,
            min(before.rated, after.rated),
        )
    return Effect(event, verdict, rating_verdict, days, before, after)


def _volume_p_value(timeline: Timeline, start: date, days: int) -> float:
    counts, totals = (np.reshape(each, (2, days)) for each in timeline.daily(start, 2 * days))
    if timeline.is_part:
        return changes.daily_share_p_value(counts, totals)
    return changes.daily_count_p_value(counts)
