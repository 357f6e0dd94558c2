"""The volume of a selection over time, and its share of the feedback around it."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from urllib.parse import urlencode

import numpy as np

from core.arrays import Ids
from feedback.filters import Filters
from insights.algorithms import anomalies
from insights.trends.periods import Periods, start_of_day
from insights.trends.subjects import EARLIER_WEEKS, load_facts
from search.query import duplicates
from search.query.selection import Selection
from search.registry import deployments


@dataclass(frozen=True)
class Point:
    start: date
    end: date
    count: int
    total: int
    is_spike: bool
    # The filters that lead to its records, where the page's own dates do not cut it shorter.
    bounds: str

    @property
    def share(self) -> float | None:
        return self.count / self.total if self.total else None


@dataclass(frozen=True)
class Series:
    interval: str
    points: list[Point]
    count: int
    undated: int
    is_part: bool  # Otherwise it is all there is to have a share of.


def compute(selection: Selection, interval: str = "") -> Series:
    """Counts the selection's records in each period.

    The share is of the records that pass the same filters, whatever they are about.
    """
    workspace, options = selection.workspace, replace(selection.options, collapse=False)
    around = replace(options, filters=replace(options.filters, groups={}))
    is_part = bool(selection.text or options.filters.groups)
    own = load_facts(replace(selection, options=options))
    if not is_part:  # Then the filters are its subject, and only the dates narrow the whole.
        dates = Filters(since=options.filters.since, until=options.filters.until)
        is_part, around = dates != options.filters, replace(options, filters=dates)
    whole = load_facts(Selection(workspace, around)) if is_part else own
    undated = int(np.isnan(own.seconds).sum())
    if not (periods := Periods.covering(whole.seconds, interval)):
        return Series(interval, [], len(own.records), undated, is_part)
    counts, totals = periods.counts(own.seconds), periods.counts(whole.seconds)
    folded = np.zeros(len(periods), int)
    if selection.options.collapse:
        places, deployment = periods.indexes(own.seconds), deployments.active(workspace)
        for place in np.flatnonzero(counts):
            folded[place] = sum(
                duplicates.collapse(deployment, own.records[places == place]).values()
            )
    counts, totals = counts - folded, totals - folded
    points = [
        Point(
            *span,
            int(counts[n]),
            int(totals[n]),
            is_part and _is_spike(counts, totals, n),
            _bounds(*span, options.filters),
        )
        for n, span in enumerate(periods.spans())
    ]
    return Series(periods.interval, points, len(own.records) - int(folded.sum()), undated, is_part)


def _bounds(start: date, end: date, filters: Filters) -> str:
    bounds = {}
    if not filters.since or filters.since < start_of_day(start):
        bounds["since"] = start
    if not filters.until or filters.until >= start_of_day(end + timedelta(1)):
        bounds["until"] = end
    return urlencode(bounds)


def _is_spike(counts: Ids, totals: Ids, place: int) -> bool:
    span = slice(max(place - EARLIER_WEEKS, 0), place + 1)
    return bool(anomalies.spikes(counts[None, span], totals[span], watched=len(counts))[0])
