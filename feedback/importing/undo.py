"""Takes an import back: deletes what it created, and restores what it changed."""

from core.database import writing
from core.errors import Refused
from feedback import erasure, ingest, revisions, storage
from feedback.models import Change, Import
from feedback.revisions import ABSENT, Flat
from jobs import runner
from jobs.models import State

BATCH = 1_000
RESTORED_AT_ONCE = 100


class CannotUndo(Refused):
    pass


def log_changes(job: Import, stored: list[ingest.Stored]) -> None:
    """Logs the fields that a batch changed, and the earlier imports that it builds on."""
    Change.objects.bulk_create(
        Change(
            job=job,
            feedback=each.record,
            before=revisions.nested(each.before),
            after=revisions.nested(each.after),
        )
        for each in stored
        if each.before
    )
    earlier = {each.record.imported_by_id for each in stored} - {None, job.pk}
    job.builds_on = sorted({*job.builds_on, *earlier})


def request(job: Import) -> None:
    """Queues the undoing of an import. Raises CannotUndo."""
    job.refresh_from_db()
    if not job.can_be_undone:
        raise CannotUndo("Only an import that has stopped, and has not been undone, can be undone.")
    for later in job.workspace.imports.filter(pk__gt=job.pk, undone=False):
        if job.pk in later.builds_on:
            raise CannotUndo(
                f"The later import of {later.name} has some of the same records. Undo it first."
            )
    total = job.records.count() + job.changes.count()
    runner.requeue(job, only_from=[job.state], is_undoing=True, done=0, total=total)


def run(job: Import) -> None:
    while job.changes.exists():
        with writing(job.workspace_id):
            changes = list(job.changes.order_by("-id")[:RESTORED_AT_ONCE])
            for change in changes:
                _restore(job, change)
            _advance(job, len(changes))
    while job.records.exists():
        with writing(job.workspace_id):  # Or a record that the API has just taken over could go.
            ids = list(job.records.values_list("id", flat=True)[:BATCH])
            _advance(job, erasure.erase(job.workspace, ids, for_good=False))
    job.rejections.all().delete()
    job.move(State.CANCELLED, only_from=[State.RUNNING], is_undoing=False, undone=True)


def _restore(job: Import, change: Change) -> None:
    """Puts back each field that still holds what the import wrote."""
    record = job.workspace.feedback.get(pk=change.feedback_id)
    before, after = _before_and_after(change)
    for later in record.changes.filter(pk__gt=change.pk).order_by("id"):
        # A later import's value stays. If that is undone too, it goes back to before both.
        its_before, its_after = _before_and_after(later)
        if shared := before.keys() & its_before.keys():
            inherited = {
                name: before[name]
                for name in shared
                if revisions.is_same(its_before[name], after[name])
            }
            revisions.rewrite(later, its_before | inherited, its_after)
            before = {name: before[name] for name in before.keys() - shared}
    since = revisions.differences(record, after)
    if earlier := {name: value for name, value in before.items() if name not in since}:
        changed = record, revisions.apply(record, earlier)
        storage.write(job.workspace_id, [], [changed], for_good=False)
    change.delete()


def _before_and_after(change: Change) -> tuple[Flat, Flat]:
    """Returns the values that differ, as they were before and after the change."""
    before, after = revisions.flat(change.before), revisions.flat(change.after)
    pairs = {n: (before.get(n, ABSENT), after.get(n, ABSENT)) for n in before.keys() | after.keys()}
    names = [name for name, pair in pairs.items() if not revisions.is_same(*pair)]
    return {name: pairs[name][0] for name in names}, {name: pairs[name][1] for name in names}


def _advance(job: Import, count: int) -> None:
    job.done += count
    job.save(update_fields=["done"])
