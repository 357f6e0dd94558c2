"""Vectors in memory. A scan is bound by memory bandwidth, so it reads an 8-bit copy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import simsimd
from numpy.typing import NDArray

from search.encoders.spec import Ids, Vectors
from search.index.scores import Scores

# Rounding errors add up to a near-normal one. This many deviations is once in a billion.
DEVIATIONS = 6
FLOAT_ERROR = 1e-5


@dataclass(frozen=True)
class Store:
    """Has room to spare: rows are appended in place, beyond what older matrices read."""

    vectors: Vectors
    codes: NDArray[np.int8]
    steps: Vectors

    @classmethod
    def with_room(cls, rows: int, dimension: int) -> Self:
        shape = rows * 3 // 2, dimension
        return cls(np.empty(shape, "f4"), np.empty(shape, "i1"), np.empty(shape[0], "f4"))

    def columns(self) -> list[NDArray[Any]]:
        return [self.vectors, self.codes, self.steps]


@dataclass(frozen=True)
class Matrix:
    """A change gives a new Matrix, so a search that is under way needs no lock."""

    store: Store
    # For each part that is still alive, by rising id: its row in the store, its id and its record.
    rows: Ids
    embeddings: Ids
    records: Ids
    used: int = 0
    coarsest_step: float = 0

    @classmethod
    def empty(cls, dimension: int, expected: int = 0) -> Self:
        none = np.empty(0, np.int64)
        return cls(Store.with_room(expected, dimension), none, none, none)

    def __len__(self) -> int:
        return len(self.rows)

    def with_added(self, embeddings: Ids, records: Ids, vectors: Vectors) -> "Matrix":
        fits = self.used + len(vectors) <= len(self.store.steps)
        base = self if fits else self._repacked(len(vectors))
        used = base.used + len(vectors)
        codes, steps = _quantised(vectors)
        for column, values in zip(base.store.columns(), [vectors, codes, steps], strict=True):
            column[base.used : used] = values
        return Matrix(
            base.store,
            np.concatenate([base.rows, np.arange(base.used, used)]),
            np.concatenate([base.embeddings, embeddings]),
            np.concatenate([base.records, records]),
            used,
            max(self.coarsest_step, float(steps.max())),
        )

    def with_removed(self, embeddings: Ids) -> "Matrix":
        keep = ~np.isin(self.embeddings, embeddings)
        left = replace(
            self, rows=self.rows[keep], embeddings=self.embeddings[keep], records=self.records[keep]
        )
        return left._repacked(0) if len(left) < left.used / 2 else left

    def score(self, query: Vectors) -> Scores:
        codes, [step] = _quantised(query[None])
        products = simsimd.cdist(codes, self.store.codes[: self.used], "dot", out_dtype="float32")
        rough = np.asarray(products).reshape(-1)
        rough *= self.store.steps[: self.used]
        rough *= step
        error = DEVIATIONS * float(np.hypot(step, self.coarsest_step)) / 12**0.5
        return self._scores(query, rough, error)

    def score_each(self, queries: Vectors) -> list[Scores]:
        """Many queries share one pass over memory, so here full precision is the quicker."""
        cosines = queries @ self.store.vectors[: self.used].T
        return [self._scores(q, row, FLOAT_ERROR) for q, row in zip(queries, cosines, strict=True)]

    def blocks(self, size: int) -> Iterator[tuple[Ids, Ids, Vectors]]:
        """Embedding ids, records and vectors of about `size` parts at a time, in whole records."""
        firsts = np.flatnonzero(np.diff(self.records, prepend=-1))
        cuts = firsts[np.unique(firsts // size, return_index=True)[1]].tolist()
        for start, end in pairwise([*cuts, len(self)]):
            vectors = self.store.vectors[self.rows[start:end]]
            yield self.embeddings[start:end], self.records[start:end], vectors

    def sample(self, size: int) -> Vectors:
        return self.store.vectors[self.rows[:: 1 + len(self) // size]]

    def _scores(self, query: Vectors, rough: Vectors, error: float) -> Scores:
        alive = rough[self.rows] if len(self) < self.used else rough
        return Scores(self.records, self.embeddings, alive, error, partial(self._exact, query))

    def _exact(self, query: Vectors, embeddings: Ids) -> Vectors:
        rows = self.rows[np.searchsorted(self.embeddings, embeddings)]
        # Not BLAS, whose threads would go on spinning and slow the next query's encoding.
        cosines: Vectors = np.einsum("ij,j->i", self.store.vectors[rows], query)
        return cosines.clip(-1, 1)

    def _repacked(self, extra: int) -> "Matrix":
        store = Store.with_room(len(self) + extra, self.store.vectors.shape[1])
        for old, new in zip(self.store.columns(), store.columns(), strict=True):
            np.take(old, self.rows, axis=0, out=new[: len(self)], mode="clip")
        return replace(self, store=store, rows=np.arange(len(self)), used=len(self))


def _quantised(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    steps = np.abs(vectors).max(axis=1) / np.float32(127)
    return np.rint(vectors / steps[:, None]).astype(np.int8), steps
