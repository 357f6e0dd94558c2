"""Predicts what an import would do to the stored records, for its preview."""

from collections import Counter
from dataclasses import dataclass, replace

from feedback.batches import batches
from feedback.importing import dates, identity, importer, planner, reports
from feedback.importing.entries import Reader
from feedback.importing.plan import Choices, Role
from feedback.models import Import

# So many are read within a second, unless a person asks for the whole file.
ROWS = 5_000


@dataclass(frozen=True)
class Forecast:
    counts: dict[str, int]  # By the names in Import.COUNTS and Import.DETAILS.
    conflicting: list[int]  # The first few records.
    rows: int
    is_whole: bool


def forecast(job: Import, draft: planner.Draft, whole: bool = False) -> Forecast:
    """Runs the first rows, or the whole file, through the import without writing."""
    choices, table = Choices(**job.choices), draft.table
    if not whole:
        rest = table.rows()
        top = next(batches(rest, planner.row_size, ROWS), [])
        whole = next(rest, None) is None
        table = replace(table, rows=lambda: iter(top))
    plan = replace(draft.plan, date_order=draft.date_order(choices) or dates.DAY)
    overlap, rows = identity.IdOverlap(job, Reader(table, plan)), 0
    for some in batches(table.rows(), planner.row_size, importer.BATCH):
        rows += len(some)
        if plan.column(Role.ID) and not choices.source:
            overlap.add(some)
    reader, counts = Reader(table, replace(plan, scope=overlap.scope())), Counter[str]()
    conflicting = []
    for outcomes in importer.in_batches(identity.identify(reader)):
        stored = importer.prepare_batch(job, reader, outcomes).outcomes()
        counts += importer.count_outcomes(outcomes, stored)
        conflicting += [each.record.pk for each in stored if each.is_conflict]
    every = {name: counts[name] for name in Import.COUNTS + Import.DETAILS}
    return Forecast(every, conflicting[: reports.CONFLICTS_LISTED], rows, whole)
