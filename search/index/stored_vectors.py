"""Reads exact vectors from the database, for work that needs more than the nearest few."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import ids, sql
from core.arrays import Ids, Vectors, run_starts
from core.sql import fetch
from feedback.models import Feedback
from search.encoders.chunker import Span
from search.index import quantized_index
from search.models import Deployment

BLOCK = 5_000


class Block(NamedTuple):
    """The stored vectors of some records.

    A record's are next to each other, and records are in order.
    """

    embeddings: Ids
    records: Ids
    vectors: Vectors
    lengths: Vectors
    sizes: Vectors  # In characters.
    starts: Ids
    tones: Ids  # Each one's place in TONES, or NO_TONE.
    certainties: Vectors

    @property
    def ends(self) -> Ids:
        return self.starts + self.sizes.astype(np.int64)

    def where(self, keep: NDArray[Any]) -> "Block":
        return Block._make(np.asarray(column)[keep] for column in self)

    def firsts(self) -> Ids:
        return run_starts(self.records)

    def record_vectors(self) -> tuple[Ids, Vectors]:
        """Return the records, and one unit vector for each: the mean of its statements, by size."""
        return by_record(self.records, self.vectors, self.sizes)

    def best_parts(self, queries: Vectors) -> tuple[Ids, Vectors]:
        """Return the records, and for each query a row of their best statements' cosines."""
        firsts, cosines = self.firsts(), queries @ self.vectors.T
        if len(firsts) < len(self.records):
            cosines = np.maximum.reduceat(cosines, firsts, axis=1)
        return self.records[firsts], cosines


def by_record(records: Ids, vectors: Vectors, sizes: NDArray[Any]) -> tuple[Ids, Vectors]:
    """Return the records, and the mean of each one's vectors, by size and of unit length."""
    if len(firsts := run_starts(records)) == len(records):
        return records, vectors
    sums = np.add.reduceat(vectors * sizes[:, None].astype(np.float32), firsts)
    return records[firsts], sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)


def read_block(deployment: Deployment, records: Ids) -> Block:
    """Read the vectors of these records."""
    rows = fetch(
        f"""SELECT e.id, feedback_id, length, "end" - start, vector, start,
        coalesce(tone, {quantized_index.NO_TONE}), coalesce(certainty, 0)
        FROM {ids.TABLE} CROSS JOIN search_embedding e
        WHERE feedback_id = value AND version_id + 0 = %s AND workspace_id + 0 = %s""",
        [ids.as_parameter(records), deployment.version_id, deployment.workspace_id],
    )
    rows.sort(key=lambda row: (row[1], row[0]))
    embeddings, found, starts, tones = (
        np.array([row[n] for row in rows], np.int64) for n in (0, 1, 5, 6)
    )
    vectors = unpack([row[4] for row in rows], deployment.version.dimension)
    lengths, sizes, certainties = (
        np.array([row[n] for row in rows], np.float32) for n in (2, 3, 7)
    )
    return Block(embeddings, found, vectors, lengths, sizes, starts, tones, certainties)


def blocks(
    deployment: Deployment, records: Ids | None = None, size: int = BLOCK
) -> Iterator[Block]:
    """Yield the vectors of these records, or of all, in blocks. No block is empty."""
    records = every_record(deployment) if records is None else np.sort(records)
    for start in range(0, len(records), size):
        if len((block := read_block(deployment, records[start : start + size])).records):
            yield block


def record_vectors(deployment: Deployment, records: Ids) -> tuple[Ids, Vectors]:
    """Return those of the records that are embedded, in order of id, and one vector for each."""
    each = [block.record_vectors() for block in blocks(deployment, records)]
    if not each:
        return np.empty(0, np.int64), np.empty((0, deployment.version.dimension), np.float32)
    return np.concatenate([found for found, _ in each]), np.vstack([v for _, v in each])


def by_embedding(deployment: Deployment, embeddings: Ids) -> tuple[Ids, Vectors]:
    """Return those of the embeddings that still exist, and their vectors."""
    rows = fetch(
        f"SELECT e.id, vector FROM {ids.TABLE} CROSS JOIN search_embedding e WHERE e.id = value",
        [ids.as_parameter(embeddings)],
    )
    found = np.array([row[0] for row in rows], np.int64)
    return found, unpack([row[1] for row in rows], deployment.version.dimension)


def passages(workspace_id: int, embeddings: Ids) -> dict[int, tuple[Feedback, Span]]:
    """Return each embedding's record and span.

    It is one query, and an edit deletes embeddings, so each text is the one that was scored.
    """
    # SQLite keeps to the order of a CROSS JOIN.
    rows = fetch(
        f"""SELECT e.id, e.start, e."end", {sql.columns(Feedback)}
        FROM {ids.TABLE} CROSS JOIN search_embedding e CROSS JOIN feedback_feedback
        WHERE e.id = value AND feedback_feedback.id = e.feedback_id
        AND feedback_feedback.workspace_id = %s""",
        [ids.as_parameter(embeddings), workspace_id],
    )
    return {pk: (sql.from_row(Feedback, record), (start, end)) for pk, start, end, *record in rows}


def every_record(deployment: Deployment) -> Ids:
    return np.sort(ids.from_queryset(Feedback.objects.filter(workspace=deployment.workspace_id)))


def unpack(blobs: list[bytes], dimension: int) -> Vectors:
    return np.frombuffer(b"".join(blobs), "<f4").reshape(-1, dimension)
