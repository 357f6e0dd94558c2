"""Scores one query against every statement in an index, by cosine and by shared words.

The cosines come from codes, so they are out by up to `error`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Vectors, run_starts
from search.index import codes, terms
from search.index.quantized_index import Contents, Siblings

# Picking out more than this share of the vectors takes longer than scanning them all.
SCATTERED_SHARE = 0.2


class Scores:
    def __init__(
        self, contents: Contents, vector: Vectors, query_terms: Iterable[str] = ()
    ) -> None:
        self.contents, self.statements = contents, contents.statements
        self.error = codes.error(len(vector))
        self._vector = vector
        signatures = {terms.signature([term]) for term in query_terms} - {terms.signature([])}
        self._terms = [np.frombuffer(signature, "<u8") for signature in sorted(signatures)]

    @cached_property
    def by_slot(self) -> Vectors:
        """The cosine of each distinct vector. This is the scan."""
        distinct = self.contents.distinct
        return codes.cosines(self._vector, distinct.codes, distinct.scales)

    def cosines(self, rows: Ids | slice = slice(None)) -> Vectors:
        """Return the cosine of each of these rows, or of all."""
        distinct, slots = self.contents.distinct, self.statements.slots[rows]
        if "by_slot" in vars(self) or len(slots) > SCATTERED_SHARE * len(distinct.scales):
            return self.by_slot.take(slots)
        return codes.cosines(self._vector, distinct.codes, distinct.scales, slots)

    @cached_property
    def best(self) -> float:
        return float(self.by_slot.max(initial=-1))

    def rows_at_least(self, cosine: float) -> Ids:
        """Return the rows of the statements with at least this cosine, in order."""
        return self.contents.rows_for_slots(self.by_slot >= cosine)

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
            rows = rows[best_of_each(self.statements.records[rows], self.cosines(rows))]
            if len(rows) >= count:
                break
        return rows[top_positions(self.cosines(rows), self.statements.records[rows], count)]

    @cached_property
    def background(self) -> Vectors:
        """The cosines of a sample of the distinct statements, in rising order."""
        return np.sort(self.by_slot.take(self.contents.sample))

    def word_shares(self, slots: Ids) -> Vectors:
        """Return the share of the query's words that each slot has. Rarer words weigh more."""
        shares = np.zeros(len(slots), np.float32)
        for positions, weight in zip(self._holding(slots), self._weights, strict=True):
            shares[positions] += weight
        return shares

    def record_cosines(self, siblings: Siblings) -> Vectors:
        """Return, for each row, the cosine of its record's mean vector."""
        rows = siblings.rows
        return siblings.sums(self.cosines(rows) * self.statements.weights.take(rows))

    def best_record(self) -> float:
        """Return the highest cosine of any record's mean vector."""
        weighted = self.cosines() * self.statements.weights
        return float(np.add.reduceat(weighted, np.flatnonzero(self.statements.parts == 0)).max())

    @cached_property
    def _weights(self) -> Vectors:
        sample = self.contents.sample
        counts = np.array([len(positions) for positions in self._holding(sample)])
        rarities = np.log(1 + len(sample) / (counts + 1))
        weights: Vectors = (rarities / max(rarities.sum(), 1e-9)).astype(np.float32)
        return weights

    def _holding(self, slots: Ids) -> Iterator[Ids]:
        """Yield, for each term, the positions in `slots` of those that have it."""
        words, firsts = self.contents.distinct.signatures.reshape(-1), slots * terms.SIGNATURE_WORDS
        for term in self._terms:
            # The first bit rules out most.
            positions = np.flatnonzero(words.take(firsts) & term[0] != 0)
            for column, bit in enumerate(term[1:], 1):
                positions = positions[words.take(firsts.take(positions) + column) & bit != 0]
            yield positions


def are_best(records: Ids, scores: NDArray[Any]) -> NDArray[np.bool_]:
    """Return whether each score is the highest of its record's, which are next to each other."""
    if not len(firsts := run_starts(records)):
        return np.zeros(0, bool)
    best = np.repeat(np.maximum.reduceat(scores, firsts), np.diff(firsts, append=len(records)))
    found: NDArray[np.bool_] = scores == best
    return found


def best_of_each(records: Ids, scores: NDArray[Any]) -> Ids:
    """Return the position of each record's highest score."""
    positions = np.flatnonzero(are_best(records, scores))
    return positions[run_starts(records[positions])]


def top_positions(scores: NDArray[Any], ties: Ids, count: int) -> Ids:
    """Return the positions of the highest scores, in order.

    Of equals, the highest in `ties` comes first.
    """
    positions = np.arange(len(scores))
    if 0 < count < len(scores):
        positions = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return positions[np.lexsort((-ties[positions], -scores[positions]))[:count]]
