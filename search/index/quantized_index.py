"""One space's statements in memory. A change costs the same however many there are."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Vectors
from search.index import codes
from search.index.terms import SIGNATURE_WORDS

Positions = NDArray[np.int32]
# The tone of a passage that was embedded before records were split into statements.
NO_TONE = -1
# New keys wait in a dictionary until there are so many, and then join the sorted ones.
UNSORTED = 50_000
HASH_BITS = 60
SAMPLE = 8_000
_MULTIPLIERS = np.random.RandomState(0).randint(0, 2**62, 2**16, np.int64) * 2 + 1


class Statements(NamedTuple):
    """Columns with a row for each statement, by rising embedding id.

    Those of one record are next to each other.
    """

    embeddings: Ids
    records: Ids
    slots: Positions  # The row of its vector in `DistinctVectors`.
    tones: NDArray[np.int8]
    certainties: Vectors  # Of the tone.
    weights: Vectors  # Weighted so, a record's vectors add up to one of unit length.
    alive: NDArray[np.bool_]


class DistinctVectors(NamedTuple):
    """Columns with a row for each distinct vector, however many statements repeat it."""

    keys: Ids
    codes: NDArray[np.int8]
    scales: Vectors
    signatures: NDArray[np.uint64]  # Of its words.
    hashes: Ids  # Of its text.
    uses: NDArray[np.int32]


class NewStatements(NamedTuple):
    """All the statements of some records, as the database holds them."""

    embeddings: Ids
    records: Ids
    tones: NDArray[np.int8]
    certainties: Vectors
    sizes: Vectors
    vectors: Vectors
    signatures: NDArray[np.uint64]
    hashes: Ids


@dataclass(frozen=True)
class Contents:
    """The columns that a search reads.

    Rows are appended beyond their end, so reading needs no lock.
    """

    statements: Statements
    distinct: DistinctVectors
    _tone_counts: dict[int, Positions] = field(default_factory=dict, init=False)

    @cached_property
    def starts(self) -> Ids:
        """The row at which each record begins. Rows that were removed may stand among them."""
        records, alive = self.statements.records, self.statements.alive
        return run_starts(np.where(alive, records, -2))

    @cached_property
    def sizes(self) -> Ids:
        return np.diff(self.starts, append=len(self.statements.alive))

    @cached_property
    def record_positions(self) -> Positions:
        """Return, for each row, its record's position in `starts`."""
        return np.repeat(np.arange(len(self.starts), dtype=np.int32), self.sizes)

    @cached_property
    def has_tones(self) -> bool:
        return bool((self.statements.tones != NO_TONE).any())

    @cached_property
    def sample(self) -> Ids:
        return self.sampled(SAMPLE)

    def sampled(self, size: int) -> Ids:
        """Return about `size` slots.

        They are drawn by their texts, so that every process draws the same.
        """
        used = self.distinct.uses > 0
        share = min(size / max(int(np.count_nonzero(used)), 1), 1)
        return np.flatnonzero(used & (self.distinct.hashes <= int(share * 2**HASH_BITS)))

    def tone_shares(self, tone: int, rows: Ids) -> NDArray[np.float64]:
        """Return, for each row, the share of its record's statements that have this tone."""
        positions = self.record_positions[rows]
        if tone not in self._tone_counts:
            has_tone = self.statements.tones == tone
            self._tone_counts[tone] = np.add.reduceat(has_tone, self.starts, dtype=np.int32)
        shares: NDArray[np.float64] = self._tone_counts[tone][positions] / self.sizes[positions]
        return shares

    def rows_for_records(self, records: Ids) -> Ids:
        """Return the rows of these records' statements, in order."""
        firsts = self.starts
        is_wanted = (
            np.isin(self.statements.records[firsts], records) & self.statements.alive[firsts]
        )
        return self.rows_at(np.flatnonzero(is_wanted))

    def rows_at(self, positions: Ids | Positions) -> Ids:
        """Return the rows of the records that have these positions in `starts`."""
        sizes = self.sizes[positions]
        offsets = np.repeat(self.starts[positions] - sizes.cumsum() + sizes, sizes)
        rows: Ids = np.arange(sizes.sum()) + offsets
        return rows


Columns = TypeVar("Columns", Statements, DistinctVectors)


class QuantizedIndex:
    """Adds statements to `Contents` and removes them. Only one thread may change it at a time."""

    contents: Contents
    # The same columns, with spare rows.
    _statements: Statements
    _distinct: DistinctVectors

    def __init__(self, contents: Contents) -> None:
        self._set_contents(contents)

    @classmethod
    def empty(cls, dimension: int) -> "QuantizedIndex":
        statements = Statements(
            *(np.empty(0, kind) for kind in ["i8", "i8", "i4", "i1", "f4", "f4", "?"])
        )
        kinds = f"i8 ({dimension},)i1 f4 ({SIGNATURE_WORDS},)u8 i8 i4".split()
        return cls(Contents(statements, DistinctVectors(*(np.empty(0, kind) for kind in kinds))))

    def __len__(self) -> int:
        return len(self.contents.statements.alive) - self._dead

    def add(self, new_statements: NewStatements) -> None:
        """Append statements, storing each vector that is not here yet."""
        rows, size = len(self.contents.statements.alive), len(self.contents.distinct.keys)
        keys, firsts, positions = np.unique(
            _keys(new_statements), return_index=True, return_inverse=True
        )
        slots = self._slots(keys)
        end = max(size, int(slots.max()) + 1)
        self._distinct = distinct = _with_capacity(self._distinct, size, end)
        distinct.uses[size:end] = 0
        unused = distinct.uses[slots] == 0
        new = firsts[unused]
        values = keys[unused], *codes.encode(new_statements.vectors[new])
        _write(
            distinct,
            slots[unused],
            *values,
            new_statements.signatures[new],
            new_statements.hashes[new],
            0,
        )
        np.add.at(distinct.uses, slots[positions], 1)

        last = rows + len(positions)
        self._statements = _with_capacity(self._statements, rows, last)
        own = (
            new_statements.embeddings,
            new_statements.records,
            slots[positions],
            new_statements.tones,
            new_statements.certainties,
        )
        _write(self._statements, slice(rows, last), *own, _weights(new_statements), True)
        self.contents = Contents(_first(self._statements, last), _first(distinct, end))

    def remove(self, embeddings: Ids) -> None:
        """Remove the statements with these embedding ids, ignoring any that are not here."""
        statements, distinct = self.contents.statements, self.contents.distinct
        rows = np.searchsorted(statements.embeddings, embeddings)
        is_within = rows < len(statements.alive)
        rows, wanted = rows[is_within], embeddings[is_within]
        rows = np.unique(rows[(statements.embeddings[rows] == wanted) & statements.alive[rows]])
        statements.alive[rows], statements.weights[rows] = False, 0
        np.subtract.at(distinct.uses, slots := statements.slots[rows], 1)
        # Zeros leave nothing of the text behind.
        _write(distinct, slots[distinct.uses[slots] == 0], *[0] * len(distinct))
        self._dead += len(rows)
        self.contents = Contents(statements, distinct)
        if self._dead > len(self):
            self._repack()

    def _set_contents(self, contents: Contents) -> None:
        self.contents = contents
        self._statements, self._distinct = contents.statements, contents.distinct
        self._dead = int(np.count_nonzero(~contents.statements.alive))
        self._sort_keys()

    def _sort_keys(self) -> None:
        keys = self.contents.distinct.keys
        self._order = np.argsort(keys).astype(np.int32)
        self._sorted_keys = keys[self._order]
        self._unsorted: dict[int, int] = {}

    def _slots(self, keys: Ids) -> Ids:
        """Return the slot of each key. A key that is not known gets the next free one."""
        if len(self._unsorted) > max(UNSORTED, len(self._order) // 8):
            self._sort_keys()
        slots = np.full(len(keys), -1)
        if len(self._order):
            positions = np.searchsorted(self._sorted_keys, keys).clip(max=len(self._order) - 1)
            slots = np.where(self._sorted_keys[positions] == keys, self._order[positions], slots)
        for position in np.flatnonzero(slots < 0).tolist():
            free = len(self._order) + len(self._unsorted)
            slots[position] = self._unsorted.setdefault(int(keys[position]), free)
        return slots

    def _repack(self) -> None:
        statements, distinct = self.contents.statements, self.contents.distinct
        used = distinct.uses > 0
        kept = Statements(*(column[statements.alive] for column in _arrays(statements)))
        kept.slots[:] = (np.cumsum(used) - 1)[kept.slots]
        self._set_contents(
            Contents(kept, DistinctVectors(*(column[used] for column in _arrays(distinct))))
        )


def _arrays(columns: Statements | DistinctVectors) -> list[NDArray[Any]]:
    return list(columns)


def run_starts(records: Ids | Positions) -> Ids:
    """Return the positions at which each run of equal values begins."""
    return np.flatnonzero(np.diff(records, prepend=-1))


def short_hash(content_hash: str) -> int:
    return int(content_hash[: HASH_BITS // 4], 16)


def _keys(new_statements: NewStatements) -> Ids:
    """Return a key for each statement, equal for those with the same text and vector."""
    bits = new_statements.vectors.view(np.int32)
    of_vectors = np.einsum("ij,j->i", bits, _MULTIPLIERS[: bits.shape[1]])
    keys: Ids = (
        of_vectors + new_statements.hashes + new_statements.signatures.sum(axis=1).view(np.int64)
    )
    return keys


def _weights(new_statements: NewStatements) -> Vectors:
    firsts = run_starts(new_statements.records)
    sums = np.add.reduceat(new_statements.vectors * new_statements.sizes[:, None], firsts)
    lengths = np.linalg.norm(sums, axis=1).clip(1e-9)
    weights: Vectors = new_statements.sizes / np.repeat(
        lengths, np.diff(firsts, append=len(new_statements.sizes))
    )
    return weights


def _write(columns: Statements | DistinctVectors, rows: Any, *values: Any) -> None:
    for column, value in zip(_arrays(columns), values, strict=True):
        column[rows] = value


def _first(columns: Columns, count: int) -> Columns:
    return type(columns)(*(column[:count] for column in _arrays(columns)))


def _with_capacity(columns: Columns, used: int, needed: int) -> Columns:
    """Return the columns with room for `needed` rows.

    Spare rows take no memory until they are written.
    """
    if needed <= len(columns[0]):
        return columns
    grown = type(columns)(*(_empty_like(column, 2 * needed) for column in _arrays(columns)))
    _write(grown, slice(used), *_first(columns, used))
    return grown


def _empty_like(column: NDArray[Any], rows: int) -> NDArray[Any]:
    return np.empty((rows, *column.shape[1:]), column.dtype)
