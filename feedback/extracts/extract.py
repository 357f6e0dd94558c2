"""Keeps arrays of a table's rows in step with the database, whoever writes to it.

Records are cut into blocks by id. A trigger gives a block a new random stamp whenever one of its
rows changes, and each use compares the stamps and reads those blocks again. So nothing goes stale,
also after a rollback, and what is read after a change does not grow with the workspace.

Whoever changes a source holds `writing`, or on PostgreSQL its stamp could deadlock with its rows.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, TypeVar

import numpy as np
from django.db.models import Model, QuerySet
from numpy.typing import NDArray

from core import ids
from core.arrays import Ids, grouped, run_starts
from core.sql import fetch
from feedback.models import Feedback, SavedBlock
from workspaces.models import Workspace

BLOCK_BITS = 10
BLOCKS_AT_ONCE = 32
T = TypeVar("T")
Columns = dict[str, NDArray[Any]]

# A higher app adds its own in `ready`.
EXTRACTS: list["Extract"] = []


@dataclass(frozen=True, eq=False)
class Extract:
    """Rows that each belong to a record, and that are looked up by a key such as their theme."""

    # Give it a new name whenever what it holds changes, since its blocks are saved under it.
    name: str
    source: type[Model]  # Nothing that it reads may change without a row of this changing too.
    columns: dict[str, str]  # Each one's numpy type.
    # Gives the rows of some records: the key, the record's id and then the columns.
    read: Callable[[QuerySet[Feedback]], Iterable[tuple[Any, ...]]]

    @property
    def table(self) -> str:
        return self.source._meta.db_table

    @property
    def row_type(self) -> np.dtype[Any]:
        return np.dtype([("offset", "<u2"), *self.columns.items()])

    def of(self, workspace_id: int) -> "Snapshot":
        """Return the workspace's rows as they are now."""
        stamps = dict(
            fetch(
                "SELECT block, value FROM feedback_stamp WHERE workspace_id = %s AND source = %s",
                [workspace_id, self.table],
            )
        )
        follower = _follower(self, workspace_id)
        with follower.lock:
            if stamps != follower.snapshot.stamps:
                follower.snapshot = follower.snapshot.updated(stamps)
            return follower.snapshot

    def read_blocks(self, workspace_id: int, numbers: Iterable[int]) -> dict[int, bytes]:
        """Read blocks from the source, with one query for those that are next to each other."""
        blocks: dict[int, bytes] = {}
        for _, run in groupby(
            enumerate(sorted(numbers)), lambda pair: (pair[1] - pair[0], pair[0] // BLOCKS_AT_ONCE)
        ):
            wanted = [number for _, number in run]
            span = wanted[0] << BLOCK_BITS, ((wanted[-1] + 1) << BLOCK_BITS) - 1
            records = Feedback.objects.filter(workspace=workspace_id, pk__range=span)
            kinds = [("key", "i8"), ("record", "i8"), *self.columns.items()]
            found = np.fromiter(self.read(records), kinds)
            places = grouped((found["record"] >> BLOCK_BITS) - wanted[0], len(wanted))
            blocks |= {n: self._packed(found[own]) for n, own in zip(wanted, places, strict=True)}
        return blocks

    def _packed(self, found: NDArray[Any]) -> bytes:
        """Return a block: its number of keys, the keys, where each one's rows end, and the rows."""
        found = found[np.lexsort((found["record"], found["key"]))]
        rows = np.empty(len(found), self.row_type)
        rows["offset"] = found["record"] % (1 << BLOCK_BITS)
        for name in self.columns:
            rows[name] = found[name]
        starts = run_starts(found["key"])
        ends = np.append(starts, len(rows))[1:] * rows.itemsize
        header = np.concatenate([[len(starts)], found["key"][starts], ends])
        return header.astype("<i8").tobytes() + rows.tobytes()


def _by_key(block: bytes) -> dict[int, bytes]:
    [count] = np.frombuffer(block, "<i8", 1).tolist()
    keys, ends = np.frombuffer(block, "<i8", 2 * count, 8).reshape(2, count)
    bounds = (np.append(0, ends) + 8 + 16 * count).tolist()
    return {key: block[a:b] for key, (a, b) in zip(keys.tolist(), pairwise(bounds), strict=True)}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An extract of one workspace at one moment. Nothing that it has given out ever changes."""

    extract: Extract
    workspace_id: int
    stamps: dict[int, int] = field(default_factory=dict)
    _blocks: dict[int, dict[int, bytes]] = field(default_factory=dict)  # In order.
    # The keys that have been asked for, each with the first block that has changed since, if any.
    _joined: dict[int, tuple[Columns, int | None]] = field(default_factory=dict)
    _derived: dict[object, Any] = field(default_factory=dict)

    def rows(self, key: int = 0) -> Columns:
        """Return a key's columns, and its `records`, in order of those."""
        known, changed = self._joined.get(key) or (None, 0)
        if known and changed is None:
            return known
        columns = self._join(key, changed or 0)
        if known:
            kept = np.searchsorted(known["records"], (changed or 0) << BLOCK_BITS)
            columns = {n: np.concatenate([known[n][:kept], own]) for n, own in columns.items()}
        for column in columns.values():
            column.flags.writeable = False  # Every request shares them.
        if len(columns["records"]):  # Or requests could fill the memory with keys.
            self._joined[key] = columns, None
        return columns

    def derived(self, work: Callable[["Snapshot"], T]) -> T:
        """Return what a function makes of this snapshot, calling it once."""
        if work not in self._derived:
            self._derived[work] = work(self)
        found: T = self._derived[work]
        return found

    def updated(self, stamps: dict[int, int]) -> "Snapshot":
        """Return the snapshot that has these stamps, reading only the blocks that differ."""
        changed = sorted({number for number, _ in stamps.items() ^ self.stamps.items()})
        fresh = self._read({number: stamps[number] for number in changed if number in stamps})
        every = self._blocks | fresh
        blocks = {number: every[number] for number in sorted(stamps)}
        joined = dict(self._joined)
        for number in changed:
            old, new = self._blocks.get(number, {}), fresh.get(number, {})
            for key in joined.keys() & (old.keys() | new.keys()):
                if key not in new and not any(key in own for own in blocks.values()):
                    del joined[key]
                elif old.get(key) != new.get(key):
                    columns, first = joined[key]
                    joined[key] = columns, number if first is None else min(first, number)
        return Snapshot(self.extract, self.workspace_id, stamps, blocks, joined)

    def _read(self, stamps: dict[int, int]) -> dict[int, dict[int, bytes]]:
        saved = SavedBlock.objects.filter(
            workspace=self.workspace_id,
            source=self.extract.table,
            block__in=ids.subquery(stamps),
            extract=self.extract.name,
        )
        found = {
            number: bytes(data)
            for number, stamp, data in saved.values_list("block", "stamp", "data")
            if stamp == stamps[number]
        }
        found |= self.extract.read_blocks(self.workspace_id, stamps.keys() - found.keys())
        return {number: _by_key(block) for number, block in found.items()}

    def _join(self, key: int, first: int) -> Columns:
        """Return a key's columns from one block on."""
        kind = self.extract.row_type
        parts = {n: own[key] for n, own in self._blocks.items() if n >= first and key in own}
        rows = np.frombuffer(b"".join(parts.values()), kind)
        sizes = np.fromiter(map(len, parts.values()), np.int64) // kind.itemsize
        records: Ids = np.repeat(np.fromiter(parts, np.int64) << BLOCK_BITS, sizes)
        records += rows["offset"]
        return {"records": records} | {name: rows[name].copy() for name in self.extract.columns}


@dataclass
class _Follower:
    snapshot: Snapshot
    lock: threading.Lock = field(default_factory=threading.Lock)


_followers: defaultdict[int, dict[Extract, _Follower]] = defaultdict(dict)


def _follower(extract: Extract, workspace_id: int) -> _Follower:
    if workspace_id not in _followers:
        # A web process runs no periodic tasks, so this is when it lets go of deleted workspaces.
        for gone in set(_followers) - set(Workspace.objects.values_list("pk", flat=True)):
            _followers.pop(gone, None)
    own = _followers[workspace_id]
    return own.get(extract) or own.setdefault(extract, _Follower(Snapshot(extract, workspace_id)))
