"""Keeps this process's codes in step with the database, whoever writes to it."""

import shutil
import threading
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import connection

from jobs.locks import exclusive
from search.index import ids, stored
from search.index.sqlite import logs, snapshots
from search.index.sqlite.codes import Probe
from search.index.sqlite.compact import Compact
from search.models import Deployment

CHUNK = 2_000
CENTRED_ON = 1_000
# A smaller space is read from the database in a moment.
SAVED_FROM = 10_000
# The share of a space that a restart may have to read from the database.
UNSAVED = 0.02


class Follower:
    """Relies on SQLite having one writer at a time, which makes ids rise in commit order."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._lock = threading.Lock()
        self._compact: Compact | None = None
        self._last_embedding = self._unsaved = 0
        self.path = _folder() / f"{deployment.pk}.zip"

    def current(self) -> Compact:
        with self._lock:
            compact, self._compact = self._compact, None  # An error midway means starting over.
            if compact is not None:
                compact = self._caught_up(compact)
            while compact is None:
                compact = self._caught_up(self._start())
            self._compact = compact
            return compact

    def save(self, always: bool = False) -> None:
        with exclusive(f"index-{self._deployment.pk}"):
            compact = self.current()
            if len(compact) < SAVED_FROM:
                self.path.unlink(missing_ok=True)
            elif always or self._unsaved > UNSAVED * len(compact) or not self.path.exists():
                snapshots.save(compact, self.path)
                self._unsaved = 0

    def _start(self) -> Compact:
        self._removals, self._last_embedding = logs.removals(), 0
        present = ids.from_queryset(self._deployment.embeddings())
        if saved := snapshots.load(self.path):
            known = saved.columns.embeddings
            saved = saved.with_removed(known[~np.isin(known, present)])
            if self._is_ours(saved, int(np.count_nonzero(present <= known[-1]))):
                self._last_embedding = int(saved.columns.embeddings[saved.columns.alive][-1])
                return saved
        sample = stored.sample(self._deployment, 2 * CENTRED_ON)
        centre = sample.sum(axis=0) / max(len(sample), 1) * (len(sample) >= CENTRED_ON)
        return Compact.empty(centre, len(present))

    def _is_ours(self, saved: Compact, expected: int) -> bool:
        """A database that was put back from a copy gives its last ids to other vectors."""
        columns, dimension = saved.columns, self._deployment.version.dimension
        if not 0 < len(saved) == expected or len(saved.coder.centre) != dimension:
            return False
        row = np.flatnonzero(columns.alive)[-1:]
        block = stored.of(self._deployment, columns.records[row])
        own = block.vectors[block.embeddings == columns.embeddings[row]]
        return any(abs(saved.rough(Probe(saved.coder, v), row)[0] - 1) < 0.04 for v in own)

    def _caught_up(self, compact: Compact) -> Compact | None:
        compact = self._with_added(compact)
        # Removals are read last, so a record's new vectors never stand beside its old ones.
        removed = self._removals.read()
        if removed is None or (len(compact) >= 2 * CENTRED_ON and not compact.coder.centre.any()):
            return None
        return compact.with_removed(removed) if len(removed) else compact

    def _with_added(self, compact: Compact) -> Compact:
        space = self._deployment.workspace_id, self._deployment.version_id
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT id, feedback_id, vector FROM search_embedding
                WHERE workspace_id = %s AND version_id = %s AND id > %s ORDER BY id""",
                [*space, self._last_embedding],
            )
            while rows := cursor.fetchmany(CHUNK):
                embeddings, records, blobs = zip(*rows, strict=True)
                vectors = stored.unpacked(list(blobs), len(compact.coder.centre))
                compact = compact.with_added(np.array(embeddings), np.array(records), vectors)
                self._last_embedding = embeddings[-1]
                self._unsaved += len(rows)
        return compact


_followers: dict[int, Follower] = {}


def of(deployment: Deployment) -> Follower:
    found = _followers.get(deployment.pk)
    if not found:  # A web process runs no chores, so this is when it lets go of old models.
        _forget_unused()
    return found or _followers.setdefault(deployment.pk, Follower(deployment))


def save_again() -> None:
    """So that no file keeps the codes of an erased record."""
    for deployment in _with_files():
        of(deployment).save(always=True)


def delete_files() -> None:
    shutil.rmtree(_folder(), ignore_errors=True)


def tidy() -> None:
    logs.removals().trim()
    logs.edits().trim()
    _forget_unused()
    _with_files()


def _with_files() -> list[Deployment]:
    """Deletes the files of the others."""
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
