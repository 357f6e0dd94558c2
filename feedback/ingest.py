"""Stores batches of records that have already been validated."""

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from django.db import connection

from feedback import languages
from feedback.models import Feedback, fingerprint
from feedback.signals import text_changed
from workspaces.database import writing
from workspaces.models import Workspace

Fields = Mapping[str, Any]
Identity = tuple[object, ...]

PLAIN_COLUMNS = [
    "external_id",
    "text",
    "attached_text",
    "text_hash",
    "source",
    "category",
    "rating",
    "language",
    "detected_language",
    "row_key",
]
# SQLite takes 32,766 values in one statement.
ROWS_PER_INSERT = 2_000


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


class Stored(NamedTuple):
    record: Feedback
    outcome: Outcome
    before: dict[str, Any]  # The earlier values of the fields that an update changed.


def store(
    workspace: Workspace,
    batch: Sequence[Fields],
    import_id: int | None = None,
    keep_metadata: bool = False,
) -> list[Stored]:
    """Create or update each record, all or none. An update keeps the fields it does not name.

    A record is known by its source and external id; failing that by its own `id` together with
    its text, or by its `row_key`. With `keep_metadata`, new metadata is merged into the old.
    """
    with writing(workspace.pk):
        return _store(workspace, batch, import_id, keep_metadata)


def _store(
    workspace: Workspace, batch: Sequence[Fields], import_id: int | None, keep_metadata: bool
) -> list[Stored]:
    known = _existing(workspace, batch)
    template = Feedback(workspace_id=workspace.pk, imported_by_id=import_id)
    # In field order: a model is built several times faster from positional values.
    blank = {f.attname: getattr(template, f.attname) for f in Feedback._meta.concrete_fields}
    results = []
    for fields in batch:
        identities = _identities(fields)
        values = {name: value for name, value in fields.items() if name != "id"}
        if record := next((known[key] for key in identities if key in known), None):
            before = _apply(record, values, keep_metadata)
            results.append(Stored(record, Outcome.UPDATED if before else Outcome.UNCHANGED, before))
            continue
        values |= languages.fields(values["text"], values.get("language"))
        record = Feedback(*(blank | {"metadata": {}} | values).values())  # type: ignore[misc]
        results.append(Stored(record, Outcome.CREATED, {}))
        known |= dict.fromkeys(identities[-1:], record)
    edited = _update([result for result in results if result.before and result.record.pk])
    created = _insert([record for record, outcome, _ in results if outcome is Outcome.CREATED])
    if created or edited:
        text_changed.send(Feedback, workspace_id=workspace.pk, created=created, edited=edited)
    return results


def _identities(fields: Fields) -> list[Identity]:
    if external_id := fields.get("external_id"):
        return [(fields.get("source", ""), external_id)]
    found: list[Identity] = [(fields["id"], fields["text"])] if "id" in fields else []
    return [*found, (fields["row_key"],)] if fields.get("row_key") else found


def _existing(workspace: Workspace, batch: Sequence[Fields]) -> dict[Identity, Feedback]:
    def given(name: str) -> set[Any]:
        return {fields.get(name) for fields in batch} - {None, ""}

    # The exclusions repeat the conditions of the partial indexes, or they would not be used.
    by_id = workspace.feedback.exclude(external_id="").filter(external_id__in=given("external_id"))
    by_row = workspace.feedback.exclude(row_key="").filter(row_key__in=given("row_key"))
    known: dict[Identity, Feedback] = {(r.source, r.external_id): r for r in by_id}
    known |= {(record.row_key,): record for record in by_row}
    by_number = workspace.feedback.filter(pk__in=given("id"))
    return known | {(r.pk, r.text): r for r in by_number if not r.external_id}


def _apply(record: Feedback, values: dict[str, Any], keep_metadata: bool) -> dict[str, Any]:
    values.pop("row_key", None)
    if not values.get("external_id"):
        values.pop("external_id", None)
    if keep_metadata and "metadata" in values:
        values["metadata"] = record.metadata | values["metadata"]
    text, stated = values.get("text", record.text), values.get("language")
    values |= languages.fields(
        text + record.attached_text, stated, record.language, record.detected_language
    )
    before = {name: old for name, new in values.items() if (old := getattr(record, name)) != new}
    for name in before:
        setattr(record, name, values[name])
    return before


def _update(results: list[Stored]) -> list[int]:
    """The ids of those whose text changed."""
    for record, _, before in results:
        record.text_hash = fingerprint(record.full_text)
        changes = {name: getattr(record, name) for name in [*before, "text_hash"]}
        Feedback.objects.filter(pk=record.pk).update(**changes)
    return [record.pk for record, _, before in results if "text" in before]


def _insert(records: list[Feedback]) -> list[int]:
    """Unlike bulk_create, this uses few statements, and the word index is flushed after each."""
    adapt = connection.ops.adapt_datetimefield_value
    columns = [*PLAIN_COLUMNS, "workspace_id", "imported_by_id"]
    for start in range(0, len(records), ROWS_PER_INSERT):
        chunk, values = records[start : start + ROWS_PER_INSERT], []
        created_at = adapt(chunk[0].created_at)
        for record in chunk:
            record.text_hash = fingerprint(record.text)
            values += [getattr(record, name) for name in columns]
            values += [json.dumps(record.metadata), adapt(record.submitted_at), created_at]
        row = f"({', '.join(['%s'] * (len(columns) + 3))})"
        with connection.cursor() as cursor:
            cursor.execute(
                f"""INSERT INTO feedback_feedback ({", ".join(columns)}, metadata, submitted_at,
                created_at) VALUES {", ".join([row] * len(chunk))} RETURNING id""",
                values,
            )
            for record, (pk,) in zip(chunk, sorted(cursor.fetchall()), strict=True):
                record.pk, record._state.adding, record._state.db = pk, False, connection.alias
    return [record.pk for record in records]
