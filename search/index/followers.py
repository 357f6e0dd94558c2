"""Keeps this process's index in step with the database, whoever writes to it."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings

from core import ids
from core.sql import fetch
from jobs.locks import exclusive
from search.index import codes, counters, snapshots, stored_vectors
from search.index.quantized_index import (
    NO_TONE,
    Contents,
    NewStatements,
    QuantizedIndex,
    short_hash,
)
from search.index.terms import SIGNATURE_WORDS, signature
from search.models import Deployment

CHUNK = 4_000
# A smaller space is read from the database in a moment.
SAVED_FROM = 10_000
# The share of a space that a restart may have to read from the database.
UNSAVED = 0.02
Row = Sequence[Any]


class Follower:
    """Keeps one deployment's index up to date in this process.

    It relies on a workspace having one writer at a time, which makes ids rise in commit order.
    """

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._lock = threading.Lock()
        self._index: QuantizedIndex | None = None
        self._last_embedding = self._last_removal = self._unsaved = self._turnover = 0
        self.path = _folder() / f"{deployment.pk}.zip"

    def current(self, turnover: int) -> Contents:
        """Return the contents, at least as new as they were when the space had this turnover."""
        with self._lock:
            return self._current(turnover).contents

    def save(self, always: bool = False) -> None:
        """Save a large index to its file if enough has changed, or `always`."""
        turnover = counters.space_counts(self._deployment)[1]
        with exclusive(f"index-{self._deployment.pk}"):
            contents = self.current(turnover)
            if (size := np.count_nonzero(contents.statements.alive)) < SAVED_FROM:
                self.path.unlink(missing_ok=True)
            elif always or self._unsaved > UNSAVED * size or not self.path.exists():
                snapshots.save(contents, self.path)
                self._unsaved = 0

    def _current(self, turnover: int) -> QuantizedIndex:
        if self._index is not None and turnover == self._turnover:
            return self._index
        index, self._index = self._index, None  # An error midway means starting over.
        while index is None or not self._catch_up(index):
            index = self._start()
        self._index, self._turnover = index, turnover
        return index

    def _start(self) -> QuantizedIndex:
        """Return the saved index if it agrees with the database, and otherwise an empty one."""
        self._last_removal = counters.removals(self._deployment.workspace_id)
        self._last_embedding = 0
        if saved := snapshots.load(self.path):
            present = ids.from_queryset(self._deployment.embeddings())
            statements, uses = saved.statements, saved.distinct.uses
            # Counted again, since the index went on changing while it was saved.
            uses[:] = np.bincount(statements.slots[statements.alive], minlength=len(uses))
            index, known = QuantizedIndex(saved), statements.embeddings
            index.remove(known[~np.isin(known, present)])
            if self._matches_database(index, int(np.count_nonzero(present <= known[-1]))):
                statements = index.contents.statements
                self._last_embedding = int(statements.embeddings[statements.alive][-1])
                return index
        return QuantizedIndex.empty(self._deployment.version.dimension)

    def _matches_database(self, saved: QuantizedIndex, expected: int) -> bool:
        """Return whether a saved index holds this database's vectors.

        A database that was put back from a copy gives its last ids to other vectors.
        """
        statements, distinct = saved.contents.statements, saved.contents.distinct
        if not 0 < len(saved) == expected:
            return False
        last = np.flatnonzero(statements.alive)[-1:]
        _, vectors = stored_vectors.by_embedding(self._deployment, statements.embeddings[last])
        return np.array_equal(codes.encode(vectors)[0], distinct.codes[statements.slots[last]])

    def _catch_up(self, index: QuantizedIndex) -> bool:
        """Apply the database's changes. Return False if some removals are no longer in the log."""
        chunk: list[Row] = []
        for part, *row in self._new_rows():
            # A record that is embedded again while it is being read follows its own old rows.
            if chunk and part == 0 and (len(chunk) >= CHUNK or row[1] == chunk[-1][1]):
                index.add(self._as_arrays(chunk))
                chunk = []
            chunk.append(row)
        if chunk:
            index.add(self._as_arrays(chunk))
        # Removals are read last, so a record's new vectors never stand beside its old ones.
        removed = counters.removed(self._deployment.workspace_id, self._last_removal)
        if removed is None:
            return False
        self._last_removal += len(removed)
        index.remove(removed)
        return True

    def _new_rows(self) -> Iterator[Row]:
        space = self._deployment.workspace_id, self._deployment.version_id
        while rows := fetch(
            f"""SELECT part, id, feedback_id, tone, certainty, "end" - start, vector, words,
            content_hash FROM search_embedding
            WHERE workspace_id = %s AND version_id = %s AND id > %s
            ORDER BY id LIMIT {CHUNK}""",
            [*space, self._last_embedding],
        ):
            self._last_embedding = rows[-1][1]
            self._unsaved += len(rows)
            yield from rows

    def _as_arrays(self, rows: list[Row]) -> NewStatements:
        embeddings, records, tones, certainties, sizes, vectors, words, hashes = zip(
            *rows, strict=True
        )
        signatures = np.frombuffer(b"".join(own or signature([]) for own in words), "<u8")
        return NewStatements(
            np.array(embeddings),
            np.array(records),
            np.array([NO_TONE if tone is None else tone for tone in tones], np.int8),
            np.array([certainty or 1 for certainty in certainties], np.float32),
            np.array(sizes, np.float32),
            stored_vectors.unpack(list(vectors), self._deployment.version.dimension),
            signatures.reshape(-1, SIGNATURE_WORDS),
            np.array(list(map(short_hash, hashes))),
        )


_followers: dict[int, Follower] = {}


def follower_for(deployment: Deployment) -> Follower:
    """Return this process's follower of the deployment."""
    if found := _followers.get(deployment.pk):
        return found
    # A web process runs no periodic tasks, so this is when it lets go of old models.
    _forget_unused()
    return _followers.setdefault(deployment.pk, Follower(deployment))


def rewrite_files() -> None:
    """Save every saved index again, so that no file keeps the codes of an erased record."""
    for deployment in _prune_files():
        follower_for(deployment).save(always=True)


def delete_files() -> None:
    shutil.rmtree(_folder(), ignore_errors=True)


def tidy() -> None:
    """Trim the log of removals, and drop the indexes and files of unused deployments."""
    counters.trim_removed()
    _forget_unused()
    _prune_files()


def _prune_files() -> list[Deployment]:
    """Delete the files of deployments that are not in use, and return those that still have one."""
    in_use = {str(d.pk): d for d in Deployment.objects.exclude(state=Deployment.State.RETIRED)}
    for path in _folder().glob("*"):
        if path.stem not in in_use:
            path.unlink(missing_ok=True)
    return [in_use[path.stem] for path in _folder().glob("*.zip") if path.stem in in_use]


def _forget_unused() -> None:
    in_use = Deployment.objects.exclude(state=Deployment.State.RETIRED)
    for gone in set(_followers) - set(in_use.values_list("pk", flat=True)):
        _followers.pop(gone, None)


def _folder() -> Path:
    return Path(settings.DATA_DIR, "index-cache")
