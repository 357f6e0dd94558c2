"""The coded vectors of one space. A change costs the same however many there are."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from search.encoders.spec import Ids, Vectors
from search.index.sqlite.codes import Coder, Probe

# The temporary arrays of so many rows stay in the CPU's cache.
AT_ONCE = 4_096


class Columns(NamedTuple):
    """A row for each part, by rising embedding id."""

    embeddings: Ids
    records: Ids
    alive: NDArray[np.bool_]
    signs: NDArray[np.uint8]
    other_signs: NDArray[np.uint8]
    nibbles: NDArray[np.int8]
    steps: Vectors
    offsets: Vectors

    def each(self) -> list[NDArray[Any]]:
        return list(self)


@dataclass(frozen=True, eq=False)
class Compact:
    """Rows are appended in place, beyond what older objects read, so a search needs no lock."""

    coder: Coder
    store: Columns  # With room to spare, which takes no memory until it is written.
    used: int = 0
    dead: int = 0
    last_record: int = 0

    @classmethod
    def empty(cls, centre: Vectors, expected: int = 0) -> Self:
        coder, ids = Coder(centre), np.zeros(1, np.int64)
        like = [ids, ids, ids > 0, *coder.encode(centre[None])]
        rows = expected * 3 // 2
        return cls(coder, Columns(*(np.empty((rows, *c.shape[1:]), c.dtype) for c in like)))

    def __len__(self) -> int:
        return self.used - self.dead

    @property
    def columns(self) -> Columns:
        return Columns(*(column[: self.used] for column in self.store.each()))

    def with_added(self, embeddings: Ids, records: Ids, vectors: Vectors) -> "Compact":
        fits = self.used + len(vectors) <= len(self.store.alive)
        base = self if fits else self._repacked(len(vectors))
        used = base.used + len(vectors)
        added: list[Any] = [embeddings, records, True, *self.coder.encode(vectors)]
        for column, values in zip(base.store.each(), added, strict=True):
            column[base.used : used] = values
        return replace(base, used=used, last_record=max(self.last_record, int(records.max())))

    def with_removed(self, embeddings: Ids) -> "Compact":
        """Ids that are not here are passed over."""
        rows = self.rows_of(embeddings)
        for column in self.store[2:]:  # Zeros leave nothing of the text behind.
            column[rows] = 0
        left = replace(self, dead=self.dead + len(rows))
        return left._repacked(0) if len(left) < left.dead else left

    def rows_of(self, embeddings: Ids) -> Ids:
        rows = np.searchsorted(self.columns.embeddings, embeddings)
        rows, wanted = rows[rows < self.used], embeddings[rows < self.used]
        return np.unique(rows[(self.store.embeddings[rows] == wanted) & self.store.alive[rows]])

    def rough(self, probe: Probe, rows: Ids) -> Vectors:
        cosines = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), AT_ONCE):
            some = rows[start : start + AT_ONCE]
            codes = (column.take(some, axis=0) for column in self.store.each()[-3:])
            cosines[start : start + AT_ONCE] = probe.cosines(*codes)
        return cosines

    def _repacked(self, extra: int) -> "Compact":
        rows = np.flatnonzero(self.columns.alive)
        fresh = Compact.empty(self.coder.centre, len(rows) + extra)
        for old, new in zip(self.store.each(), fresh.store.each(), strict=True):
            np.take(old, rows, axis=0, out=new[: len(rows)], mode="clip")
        return replace(fresh, used=len(rows), last_record=self.last_record)
