"""Searches the codes in memory.

Sign bits pick a shortlist, 4-bit codes rank it, and the few parts that their rounding could
have put on the wrong side of a decision are scored from the database.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from search.encoders.spec import Ids, Vectors
from search.index import scan, stored
from search.index.scan import Count, Hit, Scan, Space, best_hits
from search.index.sqlite import codes, following, masks
from search.index.sqlite.codes import Probe
from search.index.sqlite.compact import Compact
from search.models import Deployment

# Rounding errors add up to a near-normal one. These are in its standard deviations.
SURE = 6.0
LIKELY = 3.0
# A shortlist starts so long, and doubles while over this share of its best are in its far half.
FIRST = 1_000
WATCHED = 20
STRAYS = 0.05
LONGEST = 16_000
# For a count: how many of the nearest by sign a band reaches to, and one in how many is scored.
BANDS = [(1_000, 1), (16_000, 17), (256_000, 257), (2**62, 2_003)]
SAMPLED = 251


class EmbeddedSpace(Space):
    def scan(self, query: Vectors) -> Scan:
        return EmbeddedScan(Query(self.deployment, self._compact, query))

    def maintain(self) -> None:
        if self.size >= following.SAVED_FROM:
            following.of(self.deployment).save()

    @cached_property
    def _compact(self) -> Compact:
        return following.of(self.deployment).current()


class Query:
    """What the scans of one search share."""

    def __init__(self, deployment: Deployment, compact: Compact, vector: Vectors) -> None:
        self.deployment, self.compact, self.columns = deployment, compact, compact.columns
        self.probe = Probe(compact.coder, vector)

    @cached_property
    def distances(self) -> NDArray[np.int32]:
        return codes.distances(self.probe.signs, self.columns.signs)

    def nearest_first(self, rows: Ids) -> Ids:
        others = self.columns.other_signs.take(rows, axis=0)
        whole = self.distances[rows] + codes.distances(self.probe.other_signs, others)
        return rows[np.argsort(whole.astype(np.uint16), kind="stable")]

    def rough(self, rows: Ids) -> Vectors:
        return self.compact.rough(self.probe, rows)

    def deviation(self, rows: Ids) -> float:
        """Near enough that of the coarsest row, which most are well within."""
        steps = self.columns.steps[rows[:: 1 + len(rows) // 200]]
        return self.probe.deviation(float(steps.mean() + steps.std())) if len(rows) else 0

    def exact(self, rows: Ids) -> NDArray[np.float64]:
        """As the floats that callers see. A part that has just been removed gets -inf."""
        cosines = np.full(len(rows), -np.inf)
        for start in range(0, len(rows), stored.BLOCK):
            wanted = self.columns.embeddings[rows[start : start + stored.BLOCK]]
            found, vectors = stored.by_embedding(self.deployment, wanted)
            # Not BLAS, whose threads would go on spinning and slow the next query's encoding.
            products = np.einsum("ij,j->i", vectors, self.probe.query)
            cosines[start + np.searchsorted(wanted, found)] = products.clip(-1, 1)
        return cosines


@dataclass(frozen=True, eq=False)
class EmbeddedScan(Scan):
    """Rows are always in rising order."""

    query: Query

    def _top(self, limit: int) -> list[Hit]:
        if self._is_large and limit * 20 <= LONGEST:
            rows, rough = self._shortlist(limit)
            if np.isfinite(bar := self._bar(rows, rough, limit)):
                return self._settled(rows, rough, bar, LIKELY, limit)
        rows = self._admitted()
        rough = self.query.rough(rows)
        return self._settled(rows, rough, self._bar(rows, rough, limit), SURE, limit)

    def _records(self) -> Ids:
        rows = self._admitted()
        if self.floor > -1:
            rough, margin = self.query.rough(rows), SURE * self.query.deviation(rows)
            passes = rough > self.floor + margin
            unsure = ~passes & (rough >= self.floor - margin)
            passes[unsure] = self.query.exact(rows[unsure]) >= self.floor
            rows = rows[passes]
        return _distinct(self.query.columns.records[rows])

    def _count(self) -> Count:
        if not self._is_large or self.floor <= -1:
            return Count(len(self._records()))
        parts, nearer, records_a_part = 0, -1, 1.0
        for size, stride in BANDS:
            reach, distances = self._reach(size), self.query.distances[::stride]
            rows = self._admit(np.flatnonzero((distances <= reach) & (distances > nearer)) * stride)
            passed = rows[self.query.rough(rows) >= self.floor]
            if len(rows) and not len(passed):
                break
            if stride == 1 and len(passed):
                records_a_part = len(_distinct(self.query.columns.records[passed])) / len(passed)
            parts, nearer = parts + stride * len(passed), reach
        return Count(round(parts * records_a_part), is_estimate=True)

    def _shortlist(self, limit: int) -> tuple[Ids, Vectors]:
        """Grows until its furthest rows hold none of the best. Empty if that is never so."""
        distances, size = self.query.distances, max(FIRST, 10 * limit)
        near = self._admit(np.flatnonzero(distances <= self._reach(LONGEST)))
        near = self.query.nearest_first(near)
        rough, watched = np.empty(0, np.float32), max(limit, WATCHED)
        while len(rough) < len(near) > watched:
            rough = np.concatenate([rough, self.query.rough(near[len(rough) : size])])
            furthest = np.argpartition(-rough, watched)[:watched] >= len(rough) // 2
            if furthest.sum() <= watched * STRAYS:
                order = np.argsort(near[: len(rough)])
                return near[order], rough[order]
            size *= 2
        return near[:0], rough[:0]

    def _bar(self, rows: Ids, rough: Vectors, limit: int) -> float:
        """A rough score that `limit` records reach, or -inf if there are not so many."""
        rank = limit
        while rank <= len(rows):
            bar = float(np.partition(rough, -rank)[-rank])
            if len(_distinct(self.query.columns.records[rows[rough >= bar]])) >= limit:
                return bar
            rank += 1 + rank // 2
        return -np.inf

    def _settled(
        self, rows: Ids, rough: Vectors, bar: float, deviations: float, limit: int
    ) -> list[Hit]:
        columns, margin = self.query.columns, deviations * self.query.deviation(rows)
        rows = rows[rough >= max(bar, self.floor) - margin]
        cosines = self.query.exact(rows)
        rows, cosines = rows[cosines >= self.floor], cosines[cosines >= self.floor]
        return best_hits(columns.records[rows], columns.embeddings[rows], cosines, limit)

    def _reach(self, size: int) -> int:
        """The sign distance within which about so many admitted rows lie."""
        if size >= self._size:
            return 2**30
        return int(np.searchsorted(self._within, size // SAMPLED + 1))

    @cached_property
    def _within(self) -> Ids:
        return np.bincount(self.query.distances[self._sample]).cumsum()

    @cached_property
    def _sample(self) -> Ids:
        return self._admit(np.arange(0, self.query.compact.used, SAMPLED))

    @cached_property
    def _size(self) -> int:
        if self._mask is None or self.query.compact.used <= scan.EXACT:
            return len(self.query.compact)
        return SAMPLED * len(self._sample)

    @property
    def _is_large(self) -> bool:
        return self._size > scan.EXACT

    def _admitted(self) -> Ids:
        columns = self.query.columns
        wanted = columns.alive if self._mask is None else self._mask.take(columns.records)
        return self._admit(np.flatnonzero(wanted))

    def _admit(self, rows: Ids) -> Ids:
        columns = self.query.columns
        if self.query.compact.dead:
            rows = rows[columns.alive[rows]]
        if self._mask is not None:
            rows = rows[self._mask[columns.records[rows]]]
        return rows[~np.isin(columns.records[rows], self.but)] if len(self.but) else rows

    @cached_property
    def _mask(self) -> masks.Mask | None:
        mask, size = None, self.query.compact.last_record + 1
        if self.filters:
            mask = masks.of(self.query.deployment.workspace_id, self.filters)
            mask = mask if len(mask) >= size else np.pad(mask, (0, size - len(mask)))
        if self.only is None:
            return mask
        only, narrowed = self.only[self.only < size], np.zeros(size, bool)
        narrowed[only] = True if mask is None else mask[only]
        return narrowed


def _distinct(records: Ids) -> Ids:
    """The parts of a record are next to each other."""
    return records[np.flatnonzero(np.diff(records, prepend=-1))]
