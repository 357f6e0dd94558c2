"""Keeps this process's matrices in step with the database, whoever writes to it."""

import threading

import numpy as np
from django.db import connection
from django.db.models import Max

from search.index.matrix import Matrix
from search.models import Deployment, Removal

CHUNK = 20_000
REMOVALS_KEPT = 100_000


class Follower:
    """Relies on SQLite having one writer at a time, which makes ids rise in commit order."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._lock = threading.Lock()
        self._matrix: Matrix | None = None
        self._last_embedding = self._last_removal = 0

    def current(self) -> Matrix:
        with self._lock:
            matrix, self._matrix = self._matrix, None  # An error midway means starting over.
            # Removals are read last, so a record's new vectors never stand beside its old ones.
            if matrix is not None:
                matrix = self._remove(self._add(matrix))
            while matrix is None:
                matrix = self._remove(self._add(self._start()))
            self._matrix = matrix
            return matrix

    def _start(self) -> Matrix:
        self._last_embedding = 0
        self._last_removal = _last_removal()
        expected = self._deployment.embeddings().count()
        return Matrix.empty(self._deployment.version.dimension, expected)

    def _add(self, matrix: Matrix) -> Matrix:
        space = self._deployment.workspace_id, self._deployment.version_id
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT id, feedback_id, vector FROM search_embedding
                WHERE workspace_id = %s AND version_id = %s AND id > %s ORDER BY id""",
                [*space, self._last_embedding],
            )
            while rows := cursor.fetchmany(CHUNK):
                embeddings, records, blobs = zip(*rows, strict=True)
                vectors = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
                matrix = matrix.with_added(np.array(embeddings), np.array(records), vectors)
                self._last_embedding = embeddings[-1]
        return matrix

    def _remove(self, matrix: Matrix) -> Matrix | None:
        """None if removals that this process has not seen were tidied away."""
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT id, embedding_id FROM search_removal WHERE id > %s ORDER BY id",
                [self._last_removal],
            )
            log = np.array(cursor.fetchall())
        if not len(log):
            return matrix
        if log[0, 0] != self._last_removal + 1:
            return None
        self._last_removal = int(log[-1, 0])
        return matrix.with_removed(log[:, 1])


_followers: dict[int, Follower] = {}


def matrix(deployment: Deployment) -> Matrix:
    return _followers.setdefault(deployment.pk, Follower(deployment)).current()


def tidy() -> None:
    Removal.objects.filter(pk__lte=_last_removal() - REMOVALS_KEPT).delete()
    in_use = Deployment.objects.exclude(state=Deployment.State.RETIRED)
    for gone in set(_followers) - set(in_use.values_list("pk", flat=True)):
        _followers.pop(gone, None)


def _last_removal() -> int:
    return Removal.objects.aggregate(last=Max("id"))["last"] or 0
