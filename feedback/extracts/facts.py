"""A set of a workspace's records, with their dates and ratings as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils.functional import cached_property
from numpy.typing import NDArray

from core.arrays import Flags, Ids
from feedback.extracts.extract import Extract, Snapshot
from feedback.models import Feedback

Numbers = NDArray[np.float64]
# With no more ids than this between the first and the last, for each record, a table of them all
# is the quickest way to find one.
MAX_SPARSENESS = 16


def _read(records: QuerySet[Feedback]) -> Iterator[tuple[Any, ...]]:
    for pk, moment, rating in records.values_list("id", "submitted_at", "rating"):
        yield 0, pk, moment.timestamp() if moment else np.nan, np.nan if rating is None else rating


FACTS = Extract("facts", Feedback, {"seconds": "<f8", "ratings": "<f8"}, _read)


class Table:
    """All of a workspace's records, in order of id."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.workspace_id, self.columns = snapshot.workspace_id, snapshot.rows()
        self.records: Ids = self.columns["records"]

    def positions(self, records: Ids) -> Ids:
        """Return each record's row, or the number of rows for one that is not here."""
        known, size = self.records, len(self.records)
        if not size:
            return np.zeros(len(records), np.int64)
        if known[-1] - known[0] < MAX_SPARSENESS * size:
            return self._by_id.take(records - (int(known[0]) - 1), mode="clip")
        found = np.searchsorted(known, records)
        return np.where(known.take(found, mode="clip") == records, found, size)

    @cached_property
    def _by_id(self) -> Ids:
        """The rows by id, from just before the first to just after the last."""
        places, size = self.records - (self.records[0] - 1), len(self.records)
        rows = np.full(places[-1] + 2, size)
        rows[places] = np.arange(size)
        return rows


class Facts:
    """Some of a workspace's records, in order of id. Each column is read when it is first used."""

    def __init__(self, table: Table, rows: Ids | None = None) -> None:
        self._table, self._rows = table, rows  # None stands for all.
        self.workspace_id = table.workspace_id
        self.size = len(table.records if rows is None else rows)

    @classmethod
    def of(cls, workspace_id: int) -> "Facts":
        """Return all of the workspace's records, as they are now."""
        return FACTS.of(workspace_id).derived(_every)

    @cached_property
    def records(self) -> Ids:
        return self._column("records")

    @cached_property
    def seconds(self) -> Numbers:
        """Each record's date, since 1970, or NaN."""
        return self._column("seconds")

    @cached_property
    def ratings(self) -> Numbers:
        """Each record's rating, or NaN."""
        return self._column("ratings")

    @cached_property
    def times(self) -> Numbers:
        """The dates that there are, in rising order, so that counting a period is a look-up."""
        times = np.sort(self.seconds)
        return times[: np.searchsorted(times, np.nan)]

    @cached_property
    def given_ratings(self) -> Numbers:
        is_missing = np.isnan(self.ratings)
        return self.ratings[~is_missing] if is_missing.any() else self.ratings

    def where(self, keep: Flags) -> "Facts":
        return self if keep.all() else self.at(np.flatnonzero(keep))

    def at(self, places: Ids) -> "Facts":
        """Return the records that have these places here, which must rise."""
        return Facts(self._table, places if self._rows is None else self._rows.take(places))

    def between(self, start: float, end: float) -> "Facts":
        """Return the records that are dated from one time until just before another."""
        return self.where((self.seconds >= start) & (self.seconds < end))

    def holds(self, records: Ids) -> Flags:
        """Return whether each of these records is here."""
        return self._is_held.take(self._table.positions(records))

    def places(self, records: Ids) -> Ids:
        """Return the place here of each of these records, which must all be here."""
        rows = self._table.positions(records)
        return rows if self._rows is None else self._places.take(rows)

    def among(self, records: Ids) -> "Facts":
        """Return those of the records that are here. They must be distinct and in order."""
        rows = self._table.positions(records)
        is_held = rows < self.size if self._rows is None else self._is_held.take(rows)
        return Facts(self._table, rows if is_held.all() else rows.compress(is_held))

    def without(self, *groups: Ids) -> "Facts":
        """Return the records that are in none of the groups."""
        is_kept = self._is_held.copy()
        for records in groups:
            is_kept[self._table.positions(records)] = False
        return Facts(self._table, np.flatnonzero(is_kept))

    def overlaps(self, rows: list["Facts"], columns: list["Facts"]) -> Ids:
        """Return how many records each of some parts of these has in common with each of others."""
        counts = np.zeros((len(rows), len(columns)), np.int64)
        # Eight parts are told apart by the bits of one byte.
        for first in range(0, len(rows), 8):
            some, bits = rows[first : first + 8], np.zeros(len(self._table.records), np.uint8)
            for bit, part in enumerate(some):
                bits[part._slice] |= 1 << bit
            has_bit = np.arange(256) >> np.arange(len(some))[:, None] & 1
            for place, other in enumerate(columns):
                combinations = np.bincount(bits[other._slice], minlength=256)
                counts[first : first + 8, place] = has_bit @ combinations
        return counts

    def newest(self, count: int | None = None) -> Ids:
        """Return the ids by falling date, with the undated last. Of equals, the later id leads."""
        dates = np.fmax(self.seconds, -np.inf)
        places = np.arange(self.size)
        if count and count < self.size:
            places = np.flatnonzero(dates >= np.partition(dates, -count)[-count])
        return self.records[places[np.argsort(dates[places], kind="stable")[::-1][:count]]]

    @property
    def _slice(self) -> Ids | slice:
        return slice(self.size) if self._rows is None else self._rows

    @cached_property
    def _is_held(self) -> Flags:
        """By row of the table, with one more for the records that are not in it."""
        flags = np.zeros(len(self._table.records) + 1, bool)
        flags[self._slice] = True
        return flags

    @cached_property
    def _places(self) -> Ids:
        places = np.empty(len(self._table.records), np.int64)
        places[self._rows] = np.arange(self.size)
        return places

    def _column(self, name: str) -> NDArray[Any]:
        column = self._table.columns[name]
        return column if self._rows is None else column.take(self._rows)


def _every(snapshot: Snapshot) -> Facts:
    return Facts(Table(snapshot))
