"""Takes an import back: deletes what it created, and restores what it changed."""

from typing import Any

from feedback import editing, ingest
from feedback.models import Change, Feedback, Import
from jobs.models import State
from workspaces.database import writing

BATCH = 1_000


class CannotUndo(Exception):
    pass


def remember(job: Import, stored: list[ingest.Stored]) -> None:
    Change.objects.bulk_create(
        Change(
            job=job, feedback=record, before=_encoded(before), after=_encoded(_of(record, before))
        )
        for record, _, before in stored
        if before
    )
    earlier = {record.imported_by_id for record, _, _ in stored} - {None, job.pk}
    job.builds_on = sorted({*job.builds_on, *earlier})


def request(job: Import) -> None:
    job.refresh_from_db()
    if not job.can_be_undone:
        raise CannotUndo("Only an import that has stopped, and has not been undone, can be undone.")
    for later in job.workspace.imports.filter(pk__gt=job.pk, undone=False):
        if job.pk in later.builds_on:
            raise CannotUndo(
                f"The later import of {later.name} has some of the same records. Undo it first."
            )
    total = job.records.count() + job.changes.count()
    job.move(State.QUEUED, only_from=[job.state], is_undoing=True, error="", done=0, total=total)


def run(job: Import) -> None:
    while changes := list(job.changes.order_by("-id")[:BATCH]):
        with writing(job.workspace_id):
            for change in changes:
                _restore(change)
            job.changes.filter(pk__in=[change.pk for change in changes]).delete()
            _advance(job, len(changes))
    while ids := list(job.records.values_list("id", flat=True)[:BATCH]):
        _advance(job, editing.erase(job.workspace, ids))
    job.rejections.all().delete()
    job.move(State.CANCELLED, only_from=[State.RUNNING], is_undoing=False, undone=True)


def _restore(change: Change) -> None:
    """A field that has been changed again since is left as it is."""
    if record := Feedback.objects.filter(pk=change.feedback_id).first():
        now = _encoded(_of(record, change.before))
        for name, value in change.before.items():
            if now[name] == change.after[name]:
                setattr(record, name, value)
        record.save()


def _advance(job: Import, count: int) -> None:
    job.done += count
    job.save(update_fields=["done"])


def _of(record: Feedback, fields: dict[str, Any]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in fields}


def _encoded(fields: dict[str, Any]) -> dict[str, Any]:
    moment = fields.get("submitted_at")
    return fields | {"submitted_at": moment.isoformat()} if moment else fields
