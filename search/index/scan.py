"""What search asks of an index. Both back ends answer it alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from feedback.filters import Filters
from search.encoders.spec import Ids, Vectors
from search.index import counters
from search.models import Deployment

NONE = np.empty(0, np.int64)
# Up to so many parts are all scored, and then every answer is exact.
EXACT = 20_000


class Hit(NamedTuple):
    record: int
    embedding: int
    similarity: float


class Count(NamedTuple):
    records: int
    is_estimate: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Scan(ABC):
    """One query against some of a space's records. A record scores as its best part."""

    filters: Filters = field(default_factory=Filters)
    only: Ids | None = None
    but: Ids = field(default_factory=lambda: NONE)
    floor: float = -1

    def filtered(self, filters: Filters) -> Self:
        return replace(self, filters=filters) if filters else self

    def among(self, records: Ids) -> Self:
        only = records if self.only is None else records[np.isin(records, self.only)]
        return replace(self, only=only)

    def without(self, records: Ids) -> Self:
        return replace(self, but=np.concatenate([self.but, records])) if len(records) else self

    def at_least(self, similarity: float | None) -> Self:
        return self if similarity is None else replace(self, floor=max(self.floor, similarity))

    def top(self, limit: int) -> list[Hit]:
        """Never short while matches remain. Of equals, the one stored last comes first."""
        return [] if limit <= 0 or self._is_empty() else self._top(limit)

    def records(self) -> Ids:
        """Exact, however long that takes."""
        return NONE if self._is_empty() else self._records()

    def count(self) -> Count:
        return Count(0) if self._is_empty() else self._count()

    def _is_empty(self) -> bool:
        return self.only is not None and not len(self.only)

    @abstractmethod
    def _top(self, limit: int) -> list[Hit]: ...

    @abstractmethod
    def _records(self) -> Ids: ...

    @abstractmethod
    def _count(self) -> Count: ...


class Space(ABC):
    """A deployment's vectors, for the length of one request or task."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.size, self.turnover = counters.of_space(deployment)

    @abstractmethod
    def scan(self, query: Vectors) -> Scan: ...

    @abstractmethod
    def maintain(self) -> None:
        """The slow work that keeps searches and restarts quick. Searches go on meanwhile."""


def best_hits(records: Ids, embeddings: Ids, cosines: NDArray[np.float64], limit: int) -> list[Hit]:
    order = np.lexsort((-records, -cosines))
    rows = order[np.sort(np.unique(records[order], return_index=True)[1])[:limit]]
    return list(map(Hit, records[rows].tolist(), embeddings[rows].tolist(), cosines[rows].tolist()))
