"""One space's statements in memory. A change costs the same however many there are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Ids, Vectors, run_starts
from search.index import codes
from search.index.terms import SIGNATURE_WORDS

Positions = NDArray[np.int32]
# The tone of a passage that was embedded before records were split into statements.
NO_TONE = -1
# New keys wait in a dictionary until there are so many, and then join the sorted ones.
UNSORTED = 50_000
HASH_BITS = 60
SAMPLE = 8_000
# So many codes are turned back into numbers at a time.
DECODED = 2_000
_MULTIPLIERS = np.random.RandomState(0).randint(0, 2**62, 2**16, np.int64) * 2 + 1


class Statements(NamedTuple):
    """Columns with a row for each statement, by rising embedding id.

    Those of one record are next to each other.
    """

    embeddings: Ids
    records: Ids
    parts: Positions  # Its place among its record's statements.
    sizes: Positions  # How many those are.
    slots: Ids  # The row of its vector in `DistinctVectors`.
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

    @cached_property
    def starts(self) -> Ids:
        """The row at which each record begins. Rows that were removed may stand among them."""
        records, alive = self.statements.records, self.statements.alive
        return run_starts(np.where(alive, records, -2))

    @cached_property
    def sizes(self) -> Ids:
        return np.diff(self.starts, append=len(self.statements.alive))

    @cached_property
    def has_tones(self) -> bool:
        return bool(self.statements.tones.max(initial=NO_TONE) > NO_TONE)

    @cached_property
    def sample(self) -> Ids:
        return self.sampled(SAMPLE)

    def sampled(self, size: int) -> Ids:
        """Return about `size` slots.

        They are drawn by their texts, so that every process draws the same.
        """
        uses = self.distinct.uses
        share = min(size / max(int(np.count_nonzero(uses)), 1), 1)
        slots = np.flatnonzero(self.distinct.hashes <= int(share * 2**HASH_BITS))
        return slots[uses[slots] > 0]

    def rows_for_records(self, records: Ids) -> Ids:
        """Return the rows of these records' statements, in order."""
        if not len(records):
            return records
        # The last flag stands for every later record.
        is_wanted = np.zeros(records.max() + 2, bool)
        is_wanted[records] = True
        return self._living(is_wanted.take(self.statements.records, mode="clip"))

    def rows_for_slots(self, is_wanted: Flags) -> Ids:
        """Return the rows of the statements that have these distinct vectors, in order."""
        return self._living(is_wanted.take(self.statements.slots, mode="clip"))

    def record_vectors(self, rows: Ids) -> tuple[Ids, Vectors]:
        """Return the records that these rows make up, in order of id, and each one's mean vector.

        The vectors are rotated like the codes, so they can be compared only with each other.
        """
        from scipy.sparse import csr_array

        statements, distinct = self.statements, self.distinct
        rows = rows[np.argsort(statements.records[rows], kind="stable")]
        records, owners = np.unique(statements.records[rows], return_inverse=True)
        slots = statements.slots[rows]
        weights = statements.weights[rows] * distinct.scales[slots]
        vectors = np.zeros((len(records), distinct.codes.shape[1]), np.float32)
        for start in range(0, len(rows), DECODED):
            some = slice(start, start + DECODED)
            own = owners[some]
            shares = csr_array((weights[some], (own - own[0], np.arange(len(own)))))
            vectors[own[0] : own[-1] + 1] += shares @ distinct.codes[slots[some]]
        return records, vectors

    def _living(self, is_wanted: Flags) -> Ids:
        is_wanted &= self.statements.alive
        return np.flatnonzero(is_wanted)

    def rows_at(self, positions: Ids) -> Ids:
        """Return the rows of the records that have these positions in `starts`."""
        return _ranges(self.starts[positions], self.sizes[positions])


class Siblings:
    """Some rows, in order, with all the statements of their records."""

    def __init__(self, statements: Statements, rows: Ids) -> None:
        firsts = rows - statements.parts.take(rows)
        distinct = run_starts(firsts)
        sizes = statements.sizes.take(rows[distinct])
        self.rows, self.sizes = _ranges(firsts[distinct], sizes), statements.sizes.take(rows)
        self._starts, self._repeats = sizes.cumsum() - sizes, np.diff(distinct, append=len(rows))

    def sums(self, values: NDArray[Any]) -> Vectors:
        """Add up a value for each of `rows` by record, and return that for each row given."""
        return np.repeat(np.add.reduceat(values, self._starts, dtype=np.float32), self._repeats)


def _ranges(starts: Ids, sizes: NDArray[Any]) -> Ids:
    rows: Ids = np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)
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
            *(np.empty(0, kind) for kind in ["i8", "i8", "i4", "i4", "i8", "i1", "f4", "f4", "?"])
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

        last, starts = rows + len(positions), run_starts(new_statements.records)
        sizes = np.diff(starts, append=len(positions))
        self._statements = _with_capacity(self._statements, rows, last)
        own = (
            new_statements.embeddings,
            new_statements.records,
            np.arange(len(positions)) - np.repeat(starts, sizes),
            np.repeat(sizes, sizes),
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
