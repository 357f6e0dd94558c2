from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from search.encoders.spec import Ids, Vectors


class Hit(NamedTuple):
    record: int
    embedding: int
    similarity: float


@dataclass(frozen=True)
class Scores:
    """One query's cosine with each part. The parts of a record are next to each other.

    The cosines are rough, to within `error`. Every answer is exact all the same, because
    parts that are that close to a decision are scored again.
    """

    records: Ids
    embeddings: Ids
    rough: Vectors
    error: float
    exact: Callable[[Ids], Vectors]  # Takes embedding ids.

    def among(self, records: Ids) -> "Scores":
        return self._where(np.isin(self.records, records))

    def without(self, records: Ids) -> "Scores":
        return self._where(~np.isin(self.records, records)) if len(records) else self

    def at_least(self, similarity: float) -> "Scores":
        near = self._where(self.rough >= similarity - self.error)
        keep = near.rough > similarity + self.error
        # Compared as the floats that callers see, so none is given a result below their minimum.
        keep[~keep] = self.exact(near.embeddings[~keep]) >= np.float64(similarity)
        return near._where(keep)

    def best(self) -> float:
        leading = self.embeddings[self.rough >= self.rough.max(initial=-1) - 2 * self.error]
        return float(self.exact(leading).max(initial=-1))

    def by_record(self) -> Vectors:
        """Each record's best cosine, to within `error`."""
        firsts = np.flatnonzero(np.diff(self.records, prepend=-1))
        return np.maximum.reduceat(self.rough, firsts) if len(firsts) else self.rough

    def count(self) -> int:
        return int(np.count_nonzero(np.diff(self.records, prepend=-1)))

    def top(self, limit: int) -> list[Hit]:
        """Each record scores as its best part. Of equals, the one stored last comes first."""
        if not limit or not len(self.records):
            return []
        leading = self._where(self.rough >= self._floor(limit) - 2 * self.error)
        cosines = self.exact(leading.embeddings)
        order = np.lexsort((-leading.records, -cosines))
        _, firsts = np.unique(leading.records[order], return_index=True)
        rows = order[np.sort(firsts)[:limit]]
        columns = leading.records[rows], leading.embeddings[rows], cosines[rows]
        return list(map(Hit, *(column.tolist() for column in columns)))

    def _floor(self, limit: int) -> float:
        """A rough score that at least `limit` records reach."""
        # The best of each block is far quicker to rank than every part, and loses little.
        block = max(1, len(self.rough) // (limit * 20))
        peaks = np.maximum.reduceat(self.rough, np.arange(0, len(self.rough), block))
        peaks.sort()
        rank = limit
        while rank < len(peaks):
            if self._where(self.rough >= peaks[-rank]).count() >= limit:
                return float(peaks[-rank])
            rank *= 2
        return -np.inf

    def _where(self, keep: NDArray[np.bool_]) -> "Scores":
        rows = np.flatnonzero(keep)
        return replace(
            self,
            records=self.records[rows],
            embeddings=self.embeddings[rows],
            rough=self.rough[rows],
        )
