"""Many records' statements, with their texts and vectors, as columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core import ids
from core.arrays import Flags, Ids, Vectors, run_starts
from search.index import stored_vectors
from search.models import Deployment

Texts = NDArray[np.object_]


class Statements(NamedTuple):
    """A record's statements are next to each other, and records are in order."""

    records: Ids
    starts: Ids
    ends: Ids
    tones: Ids
    certainties: Vectors
    vectors: Vectors
    texts: Texts
    sources: Texts  # These two are the record's.
    languages: Texts

    def where(self, keep: NDArray[Any]) -> "Statements":
        return Statements._make(np.asarray(column)[keep] for column in self)

    def firsts(self) -> Ids:
        """Returns the row at which each record begins."""
        return run_starts(self.records)

    def positions(self) -> Ids:
        """Returns, for each row, its record's position among the records."""
        return np.asarray(np.cumsum(np.diff(self.records, prepend=0) != 0) - 1)

    def in_record(self, flags: Flags) -> Ids:
        """Returns, for each row, how many of its record's rows have the flag."""
        positions = self.positions()
        return np.bincount(positions, flags).astype(np.int64)[positions]

    def record_texts(self) -> list[str]:
        """Returns, for each record, its statements as one text."""
        return [" ".join(own) for own in np.split(self.texts, self.firsts())[1:]]

    def record_vectors(self) -> tuple[Ids, Vectors]:
        """Returns the records, and one unit vector for each."""
        return stored_vectors.by_record(self.records, self.vectors, self.ends - self.starts)

    def places(self) -> dict[tuple[int, ...], int]:
        """Returns each row, by its record, start and end."""
        return {span: row for row, span in enumerate(self.spans())}

    def spans(self) -> list[tuple[int, int, int]]:
        return list(
            zip(self.records.tolist(), self.starts.tolist(), self.ends.tolist(), strict=True)
        )


def read(deployment: Deployment, records: Ids) -> Statements:
    """Reads the statements of those of the records that are embedded."""
    found = deployment.workspace.feedback.filter(pk__in=ids.subquery(records))
    fields = "id", "text", "attached_text", "source", "detected_language"
    known = {pk: (a + b, *rest) for pk, a, b, *rest in found.values_list(*fields)}
    block = stored_vectors.read_block(deployment, np.array(list(known), np.int64))
    own = [known[pk] for pk in block.records.tolist()]
    spans = zip(own, block.starts.tolist(), block.ends.tolist(), strict=True)
    return Statements(
        block.records,
        block.starts,
        block.ends,
        block.tones,
        block.certainties,
        block.vectors,
        np.array([row[0][start:end] for row, start, end in spans], object),
        np.array([row[1] for row in own], object),
        np.array([row[2] for row in own], object),
    )


def joined(parts: list[Statements]) -> Statements:
    """Returns the statements of several reads as one."""
    every = Statements._make(np.concatenate(columns) for columns in zip(*parts, strict=True))
    return every.where(np.argsort(every.records, kind="stable"))
