"""Writes prepared records to their table, and tells whatever depends on them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connection

from feedback import field_names, languages
from feedback.models import Feedback, fingerprint
from feedback.preparation import TEXTS
from feedback.revisions import ABSENT, Flat, value_of
from feedback.signals import Removal, text_changed, text_removed

PLAIN_COLUMNS = [
    "external_id",
    "text",
    "quoted_text",
    "attached_text",
    "text_hash",
    "source",
    "category",
    "rating",
    "language",
    "detected_language",
    "row_key",
    "workspace_id",
    "imported_by_id",
]
# SQLite takes 32,766 values in one statement.
ROWS_PER_INSERT = 1_800

# A record that has been changed in memory, and the values that it had.
Changed = tuple[Feedback, Flat]


def write(
    workspace_id: int, new: Sequence[Feedback], changed: Sequence[Changed], for_good: bool
) -> None:
    """Inserts the new records, updates the changed ones, and sends the signals.

    The caller is the workspace's one writer. See Removal for `for_good`.
    """
    names = Counter(name for record in new for name in field_names.countable(record.metadata))
    edited, removed = {}, list[str]()
    for record, before in changed:
        if _update(record, before):
            edited[record.pk] = record
        removed += _removed_texts(record, before)
    # From the last change back, since a batch can change a record twice.
    held = {record.pk: set(record.metadata) for record, _ in changed}
    for record, before in reversed(changed):
        names.update(field_names.countable(held[record.pk]))
        held[record.pk] = _earlier_names(held[record.pk], before)
        names.subtract(field_names.countable(held[record.pk]))
    _insert(new)
    field_names.update_counts(workspace_id, names)
    if new or edited:
        created = [record.pk for record in new]
        text_changed.send(Feedback, workspace_id=workspace_id, created=created, edited=[*edited])
    if removed:
        text_removed.send(Feedback, removal=Removal(workspace_id, removed, for_good))


def texts_in(value: Any) -> Iterator[str]:
    """Yields every text within a JSON value, and every key."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        yield from (text for item in value for text in texts_in(item))
    elif isinstance(value, str) and value:
        yield value


def _update(record: Feedback, before: Flat) -> bool:
    """Saves a record's changed columns, and returns whether its searchable text changed."""
    columns = {name.partition(".")[0] for name in before}
    if has_new_text := bool(columns & {"text", "attached_text"}):
        record.text_hash = fingerprint(record.full_text)
    if has_new_text or "language" in columns:
        stated = record.language if "language" in columns else None
        found = languages.fields(
            record.full_text, stated, record.language, record.detected_language
        )
        vars(record).update(found)
        columns |= {"text_hash", *found}
    Feedback.objects.filter(pk=record.pk).update(
        **{name: getattr(record, name) for name in columns}
    )
    return has_new_text


def _removed_texts(record: Feedback, before: Flat) -> Iterator[str]:
    for name, old in before.items():
        new = value_of(record, name)
        if name in TEXTS and old not in new:
            yield old
        elif name.startswith("metadata."):
            yield from texts_in([old, name.partition(".")[2] if new is ABSENT else ""])


def _earlier_names(names: set[str], before: Flat) -> set[str]:
    changed = {n.partition(".")[2]: old for n, old in before.items() if n.startswith("metadata.")}
    return (names - changed.keys()) | {key for key, old in changed.items() if old is not ABSENT}


def _insert(records: Sequence[Feedback]) -> None:
    """Inserts the records and sets their ids, in fewer statements than bulk_create."""
    adapt = connection.ops.adapt_datetimefield_value
    columns = [*PLAIN_COLUMNS, "metadata", "overridden", "submitted_at", "created_at"]
    for start in range(0, len(records), ROWS_PER_INSERT):
        chunk, values = records[start : start + ROWS_PER_INSERT], []
        created_at = adapt(chunk[0].created_at)
        for record in chunk:
            record.text_hash = fingerprint(record.full_text)
            vars(record).update(languages.fields(record.text, record.language))
            values += [getattr(record, name) for name in PLAIN_COLUMNS]
            values += [json.dumps(record.metadata), "{}", adapt(record.submitted_at), created_at]
        row = f"({', '.join(['%s'] * len(columns))})"
        with connection.cursor() as cursor:
            cursor.execute(
                f"""INSERT INTO feedback_feedback ({", ".join(columns)})
                VALUES {", ".join([row] * len(chunk))} RETURNING id""",
                values,
            )
            for record, (pk,) in zip(chunk, sorted(cursor.fetchall()), strict=True):
                record.pk, record._state.adding, record._state.db = pk, False, connection.alias
