"""Decides which rows are the same record: within a file, and from one import to the next."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from feedback import keys, limits, preparation, revisions
from feedback.batches import batches
from feedback.exporting.columns import COLUMNS
from feedback.importing import names, values
from feedback.importing.entries import Entry, Reader, Rejected, Skipped
from feedback.importing.plan import Role
from feedback.importing.readers.table import Row
from feedback.models import Import, fingerprint
from feedback.text import masking

# Few people write the same sentence of this many words; many write "good".
DISTINCTIVE_WORDS = 8
REPEATED_ID = "An earlier row has this ID and other content. To keep both, use no ID column."


def identify(reader: Reader) -> Iterator[Entry | Skipped | Rejected]:
    """Yields each outcome of the file in order, giving each record its identifying key."""
    # On disk, so that memory does not grow with the file.
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, times, first) WITHOUT ROWID")

        def count_occurrence(key: str, content: str = "") -> tuple[int, str]:
            sql = """INSERT INTO seen VALUES (?, 1, ?)
                ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times, first"""
            times, first = seen.execute(sql, (key, content)).fetchone()
            return times, first

        def row_key(entry: Entry, text: str) -> str:
            key = _content_key(reader, entry, text)
            return fingerprint(f"{key} {count_occurrence(key)[0]}")

        for row in reader.table.rows():
            for entry in reader.read(row):
                if not isinstance(entry, Entry):
                    yield entry
                    continue
                fields = entry.fields
                if not fields["external_id"]:
                    # A stored hash would give away a card number, since the rest is known.
                    masked = masking.mask(entry.raw_text, masking.PAYMENT)
                    fields["row_key"] = row_key(entry, masked)
                    if masked != entry.raw_text:  # As it was stored before there was masking.
                        fields["unmasked_row_key"] = row_key(entry, entry.raw_text)
                    if reader.plan.rounded_id:
                        fields["rounded_id"] = reader.cell(row, reader.plan.rounded_id)
                    if (number := reader.cell(row, reader.single.get(Role.RECORD))).isdecimal():
                        fields["id"] = int(number[:18])
                    yield entry
                    continue
                fields["source"] = scoped(fields.get("source", ""), reader.plan.scope)
                content = fingerprint(repr(fields))
                times, first = count_occurrence(
                    repr((fields["source"], fields["external_id"])), content
                )
                if times == 1:
                    yield entry
                elif first == content:
                    yield Skipped(row)
                else:
                    yield Rejected(row, reader.single[Role.ID], REPEATED_ID)


def scoped(source: str, scope: str) -> str:
    return f"{source[: limits.LABEL - 80]} ({scope})" if source and scope else source or scope


def _content_key(reader: Reader, entry: Entry, text: str) -> str:
    """Hashes a row that has no id.

    A long or precisely timed text is recognised even if its status or category has changed. A short
    one is the same only if its whole row is.
    """
    fields, words = entry.fields, text.split()
    moment = fields.get("submitted_at")
    distinctive = len(words) >= DISTINCTIVE_WORDS or bool(moment and moment.second)
    details = [
        (names.normalize(column), value)
        for column, cell in entry.row.cells.items()
        if (value := values.tidy(cell)) and _is_part_of_key(reader, column, distinctive)
    ]
    question = names.normalize(entry.question) if "question" in fields["metadata"] else ""
    basics = words, question, moment and moment.timestamp(), fields.get("rating")
    return fingerprint(repr((basics, fields.get("source", ""), sorted(details))))


def _is_part_of_key(reader: Reader, column: str, distinctive: bool) -> bool:
    if reader.role(column) not in (Role.METADATA, Role.IGNORE, Role.CATEGORY, Role.BUNDLE):
        return False
    if reader.verbatim and column in COLUMNS and reader.role(column) == Role.IGNORE:
        return False  # A record's themes change from one export to the next.
    if names.suggests("who", column) or names.suggests("personal", column):
        return True
    return not distinctive and column != "similarity"


class IdOverlap:
    """Works out whether a file's numeric ids are those of stored records.

    Two files that both number their rows are only the same data if their texts agree.
    """

    def __init__(self, job: Import, reader: Reader) -> None:
        self._job = job
        self._reader = reader
        earlier = job.workspace.imports.order_by("id").values_list("name", "plan")
        scopes = [(name, plan["scope"]) for name, plan in earlier if plan]
        self._scopes: dict[str, str] = dict(scopes)
        self._candidates = {"", *(scope for _, scope in scopes)}
        self._shared: Counter[str] = Counter()
        self._agreeing: Counter[str] = Counter()
        self._has_small_id = False

    def add(self, rows: list[Row]) -> None:
        reader, first = self._reader, self._reader.questions[0]
        numbered = {
            found: row for row in rows if (found := reader.external_id(row, first)).isdecimal()
        }
        self._has_small_id |= any(len(number.lstrip("0")) <= 3 for number in numbered)
        # By the key that its record would have: the scope, and the row.
        places = {
            keys.id_key(scoped(reader.source(row), scope), number): (scope, row)
            for number, row in numbered.items()
            for scope in self._candidates
        }
        workspace = self._job.workspace
        records = workspace.feedback.defer("metadata", "quoted_text", "attached_text")
        for record in (
            records.exclude(external_id="").filter(external_id__in=numbered).iterator(100)
        ):
            if place := places.pop(keys.id_key(record.source, record.external_id), None):
                self._count_shared(*place, partial(revisions.had_text, record))
        for some in batches(list(places), len, 10_000):
            for record in records.exclude(row_key="").filter(row_key__in=some).iterator(100):
                self._count_shared(*places.pop(record.row_key), partial(revisions.had_text, record))
            # Or an unrelated file would lose the rows whose numbers deleted records had.
            for erased in workspace.erasures.filter(key__in=some):
                if erased.key in places:
                    self._count_shared(
                        *places[erased.key], partial(_has_digest, erased.text_digest)
                    )

    def _count_shared(self, scope: str, row: Row, is_its_text: Callable[[str], bool]) -> None:
        self._shared[scope] += 1
        readings = (read(row) for read in [self._reader.texts, self._reader.raw_texts])
        self._agreeing[scope] += any(is_its_text(t) for texts in readings for t in texts.values())

    def scope(self) -> str:
        """Returns the name that sets this file's ids apart, or "" if they need none."""
        related = [s for s, shared in self._shared.items() if self._agreeing[s] >= shared / 2]
        if related:
            return max(related, key=self._agreeing.__getitem__)
        # One changed row in a file of the same name is an edit, and so are a few long ids.
        namesake = self._scopes.get(self._job.name)
        if namesake is not None and self._shared[namesake] == 1:
            return namesake
        if not self._shared[""] or (self._shared[""] < 5 and not self._has_small_id):
            return ""
        stem = Path(self._job.name).stem[:50] or "import"
        taken = (
            stem in self._candidates or self._job.workspace.feedback.filter(source=stem).exists()
        )
        return f"{stem} {self._job.pk}" if taken else stem


def _has_digest(digest: str, text: str) -> bool:
    return preparation.digest(text) == digest
