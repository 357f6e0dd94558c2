"""Scores one query against every statement in an index, by cosine and by shared words.

The cosines come from codes, so they are out by up to `error`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Vectors
from search.index import codes, quantized_index, terms
from search.index.quantized_index import Contents, Positions


class Scores:
    def __init__(
        self, contents: Contents, vector: Vectors, query_terms: Iterable[str] = ()
    ) -> None:
        self.contents, self.statements = contents, contents.statements
        self.error = codes.error(len(vector))
        self.by_slot = codes.cosines(vector, contents.distinct.codes, contents.distinct.scales)
        signatures = {terms.signature([term]) for term in query_terms} - {terms.signature([])}
        self._terms = [np.frombuffer(signature, "<u8") for signature in sorted(signatures)]

    @cached_property
    def cosines(self) -> Vectors:
        return self.by_slot.take(self.statements.slots)

    @cached_property
    def best(self) -> float:
        return float(self.by_slot.max(initial=-1))

    def rows_at_least(self, cosine: float) -> Ids:
        """Return the rows of the statements with at least this cosine, in order."""
        rows = np.flatnonzero(self.cosines >= cosine)
        return rows[self.statements.alive[rows]]

    def nearest(self, count: int) -> Ids:
        """Return the slots of the nearest distinct vectors, nearest first."""
        # The sample's best give a cutoff that cheaply rules out most slots.
        sampled = self.background
        cutoff = sampled[-count] if len(sampled) > count else -np.inf
        slots = np.flatnonzero(self.by_slot >= cutoff)
        slots = slots[self.contents.distinct.uses[slots] > 0]
        return slots[
            top_positions(self.by_slot[slots], self.contents.distinct.hashes[slots], count)
        ]

    def nearest_records(self, count: int, keep: Callable[[Ids], NDArray[np.bool_]]) -> Ids:
        """Return the best row of each of the nearest records among those to keep, nearest first."""
        # Ever lower cutoffs, so that a filter is seldom asked about every record.
        sampled = self.background[::-1]
        for cutoff in [*sampled[[n for n in (8, 100, 1_000) if n < len(sampled)]], -np.inf]:
            rows = self.rows_at_least(cutoff)
            rows = rows[keep(self.statements.records[rows])]
            rows = rows[best_of_each(self.statements.records[rows], self.cosines[rows])]
            if len(rows) >= count:
                break
        return rows[top_positions(self.cosines[rows], self.statements.records[rows], count)]

    @cached_property
    def background(self) -> Vectors:
        """The cosines of a sample of the distinct statements, in rising order."""
        return np.sort(self.by_slot.take(self.contents.sample))

    def word_shares(self, slots: Ids | Positions) -> Vectors:
        """Return the share of the query's words that each slot has. Rarer words weigh more."""
        shares = np.zeros(len(slots), np.float32)
        for positions, weight in zip(self._holding(slots), self._weights, strict=True):
            shares[positions] += weight
        return shares

    def record_cosines(self, rows: Ids) -> tuple[Vectors, Ids]:
        """Return, for each row, the cosine of its record's mean vector and the record's size."""
        if not len(rows):
            return np.empty(0, np.float32), rows
        positions = self.contents.record_positions[rows]
        firsts = quantized_index.run_starts(positions)
        own, sizes = (
            self.contents.rows_at(positions[firsts]),
            self.contents.sizes[positions[firsts]],
        )
        sums = np.add.reduceat(
            self.cosines[own] * self.statements.weights[own], sizes.cumsum() - sizes
        )
        return np.repeat(sums, np.diff(firsts, append=len(rows))), self.contents.sizes[positions]

    def best_record(self) -> float:
        """Return the highest cosine of any record's mean vector."""
        weighted = self.cosines * self.statements.weights
        return float(np.add.reduceat(weighted, self.contents.starts).max())

    @cached_property
    def _weights(self) -> Vectors:
        sample = self.contents.sample
        counts = np.array([len(positions) for positions in self._holding(sample)])
        rarities = np.log(1 + len(sample) / (counts + 1))
        weights: Vectors = (rarities / max(rarities.sum(), 1e-9)).astype(np.float32)
        return weights

    def _holding(self, slots: Ids | Positions) -> Iterator[Ids]:
        """Yield, for each term, the positions in `slots` of those that have it."""
        signatures = self.contents.distinct.signatures.take(slots, axis=0)
        for term in self._terms:
            positions = np.arange(len(slots))
            for column, bit in zip(signatures.T, term, strict=True):
                positions = positions[(column.take(positions) & bit) != 0]
            yield positions


def are_best(records: Ids, scores: NDArray[Any]) -> NDArray[np.bool_]:
    """Return whether each score is the highest of its record's, which are next to each other."""
    if not len(firsts := quantized_index.run_starts(records)):
        return np.zeros(0, bool)
    best = np.repeat(np.maximum.reduceat(scores, firsts), np.diff(firsts, append=len(records)))
    found: NDArray[np.bool_] = scores == best
    return found


def best_of_each(records: Ids, scores: NDArray[Any]) -> Ids:
    """Return the position of each record's highest score."""
    positions = np.flatnonzero(are_best(records, scores))
    return positions[quantized_index.run_starts(records[positions])]


def top_positions(scores: NDArray[Any], ties: Ids, count: int) -> Ids:
    """Return the positions of the highest scores, in order.

    Of equals, the highest in `ties` comes first.
    """
    positions = np.arange(len(scores))
    if 0 < count < len(scores):
        positions = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return positions[np.lexsort((-ties[positions], -scores[positions]))[:count]]
