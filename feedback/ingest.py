"""Stores batches of records that have already been validated."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from django.db import transaction

from feedback.models import Feedback, fingerprint
from feedback.signals import text_changed
from workspaces.models import Workspace

Fields = Mapping[str, Any]
Identity = tuple[str, ...]


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


class Stored(NamedTuple):
    record: Feedback
    outcome: Outcome


@transaction.atomic
def store(workspace: Workspace, batch: Sequence[Fields]) -> list[Stored]:
    """Create or update each record, all or none. An update keeps the fields it does not name."""
    known = _existing(workspace, batch)
    results = []
    for fields in batch:
        identity = _identity(fields)
        if identity and (record := known.get(identity)):
            results.append(Stored(record, _apply(record, fields)))
            continue
        record = Feedback(workspace_id=workspace.pk, **fields)
        results.append(Stored(record, Outcome.CREATED))
        if identity:
            known[identity] = record
    _write(workspace, results)
    return results


def _identity(fields: Fields) -> Identity | None:
    if external_id := fields.get("external_id"):
        return fields.get("source", ""), external_id
    return (fields["row_key"],) if fields.get("row_key") else None


def _existing(workspace: Workspace, batch: Sequence[Fields]) -> dict[Identity, Feedback]:
    known: dict[Identity, Feedback] = {}
    # The `__gt` conditions repeat those of the partial indexes, or they would not be used.
    if ids := {fields.get("external_id") for fields in batch} - {None, ""}:
        records = workspace.feedback.filter(external_id__gt="", external_id__in=ids)
        known |= {(record.source, record.external_id): record for record in records}
    if keys := {fields.get("row_key") for fields in batch} - {None, ""}:
        records = workspace.feedback.filter(row_key__gt="", row_key__in=keys)
        known |= {(record.row_key,): record for record in records}
    return known


def _apply(record: Feedback, fields: Fields) -> Outcome:
    changes = {name: value for name, value in fields.items() if getattr(record, name) != value}
    for name, value in changes.items():
        setattr(record, name, value)
    return Outcome.UPDATED if changes else Outcome.UNCHANGED


def _write(workspace: Workspace, results: list[Stored]) -> None:
    updated = {record for record, outcome in results if record.pk and outcome is Outcome.UPDATED}
    for record in updated:
        record.save()
    created = [record for record, outcome in results if outcome is Outcome.CREATED]
    for record in created:
        record.text_hash = fingerprint(record.text)
    if Feedback.objects.bulk_create(created):
        ids = [record.pk for record in created]
        text_changed.send(Feedback, workspace_id=workspace.pk, created=ids, edited=[])
