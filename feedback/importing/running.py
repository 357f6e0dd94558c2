"""Runs imports. Each batch is stored with the position after it, so a restart carries on there."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import islice

from feedback import ingest
from feedback.importing import identity, planning, undo, uploads, values
from feedback.importing.entries import Entry, Reader, Rejected, Skipped
from feedback.importing.plan import Plan, Role
from feedback.importing.table import FileProblem, Table
from feedback.models import Import, Rejection
from feedback.signals import import_ended
from jobs import worker
from jobs.models import UNFINISHED, State
from jobs.running import failing_on, run_waiting
from workspaces.database import writing

TASK = "feedback.tasks.run_imports"
BATCH = 2_000

Outcome = Entry | Skipped | Rejected


def start(job: Import) -> None:
    job.move(State.QUEUED, only_from=[State.DRAFT, State.FAILED], error="")
    worker.wake(TASK)


def start_undo(job: Import) -> None:
    with writing(job.workspace_id):
        undo.request(job)
    uploads.discard(job)
    worker.wake(TASK)


def cancel(job: Import) -> None:
    """What has been stored stays, until the import is undone."""
    with writing(job.workspace_id):
        cancelled = not job.is_undoing and job.move(State.CANCELLED, [State.DRAFT, *UNFINISHED])
    if cancelled:
        uploads.discard(job)


def run_all() -> None:
    def run_and_tell(job: Import) -> None:
        run(job)
        import_ended.send(Import)

    run_waiting(Import, run_and_tell)


def run(job: Import, on_progress: Callable[[], object] = lambda: None) -> None:
    """The caller holds the lock: each import decides what is new from what the others stored."""
    job.move(State.RUNNING, only_from=[State.QUEUED])
    with failing_on(job, FileProblem):
        if job.is_undoing:
            undo.run(job)
            return
        _import(job, on_progress)
        job.move(State.DONE, only_from=[State.RUNNING])
        uploads.discard(job)


def _import(job: Import, on_progress: Callable[[], object]) -> None:
    if not job.plan:
        understood = planning.draft(job)
        plan, job.total = planning.settle(job, understood, job.check_running)
        job.plan = asdict(plan) | {"roles": list(plan.roles.items())}
        job.signature, job.memory = understood.signature, asdict(planning.memory(job, plan))
        job.notes = _notes(understood.table, plan)
        job.save(update_fields=["plan", "total", "signature", "memory", "notes"])
    reader = Reader(uploads.table(job), Plan(**job.plan | {"roles": dict(job.plan["roles"])}))
    handled = job.created + job.updated + job.unchanged + job.skipped + job.rejected
    # Rows that were handled before a restart are read again, to count repeats from the top.
    outcomes = islice(identity.identified(reader), handled, None)
    for batch in planning.batches(outcomes, lambda outcome: planning.row_size(outcome.row), BATCH):
        with writing(job.workspace_id):
            _store(job, reader, batch)
        on_progress()


def _notes(table: Table, plan: Plan) -> list[str]:
    """Decisions that a person might not expect."""
    notes = list(table.notes)
    if plan.scope:
        notes.append(
            "Its IDs are also used by unrelated records, "
            f"so its own are kept apart under the source '{plan.scope}'."
        )
    return notes


def _store(job: Import, reader: Reader, batch: list[Outcome]) -> None:
    job.check_running()
    records = [outcome.fields for outcome in batch if isinstance(outcome, Entry)]
    stored = ingest.store(job.workspace, records, job.pk, keep_metadata=not reader.verbatim)
    undo.remember(job, stored)
    for _, outcome, _ in stored:
        setattr(job, outcome, getattr(job, outcome) + 1)
    rejections = [_rejection(job, reader, item) for item in batch if isinstance(item, Rejected)]
    job.rejected += len(Rejection.objects.bulk_create(rejections))
    job.skipped += sum(isinstance(outcome, Skipped) for outcome in batch)
    job.done = min(job.total, job.done + len({outcome.row.line for outcome in batch}))
    job.save(update_fields=[*Import.COUNTS, "done", "builds_on"])


def _rejection(job: Import, reader: Reader, rejected: Rejected) -> Rejection:
    cells = {
        column: values.as_text(cell)
        for column, cell in rejected.row.cells.items()
        if reader.role(column) != Role.IGNORE
    }
    return Rejection(
        job=job, line=rejected.row.line, column=rejected.column, reason=rejected.reason, cells=cells
    )
