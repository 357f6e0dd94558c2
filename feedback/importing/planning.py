"""Understands an upload: quickly from its first rows, then for certain from all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from feedback.importing import dates, proposal, uploads, values
from feedback.importing.entries import Reader
from feedback.importing.identity import IdOverlap
from feedback.importing.plan import Choices, Plan, Role
from feedback.importing.table import FileProblem, Row, Table
from feedback.models import Import, fingerprint
from jobs.models import State

T = TypeVar("T")
SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 5_000_000


@dataclass(frozen=True)
class Draft:
    table: Table
    sample: list[Row]
    plan: Plan  # Its date order is the one to fall back on, if there is one.
    signature: str
    is_remembered: bool

    def date_evidence(self) -> dates.Evidence:
        column = self.plan.column(Role.DATE) or ""
        return dates.Evidence(values.tidy(row.cells.get(column)) for row in self.sample)


def draft(job: Import) -> Draft:
    table, choices = uploads.table(job), Choices(**job.choices)
    sample = next(batches(table.rows(), row_size, SAMPLE_ROWS), [])
    signature = fingerprint(repr(sorted(column.name.casefold() for column in table.columns)))
    same_layout = job.workspace.imports.filter(signature=signature, state=State.DONE)
    memory = Choices(**(earlier.memory if (earlier := same_layout.order_by("id").last()) else {}))
    plan = Plan(
        roles=proposal.propose(table, sample, choices.roles, memory.roles),
        source=choices.source or table.layout.default_source,
        date_order=choices.date_order or memory.date_order or table.layout.date_order,
        time_zone=choices.time_zone or memory.time_zone,
    )
    return Draft(table, sample, plan, signature, bool(earlier and earlier.was_previewed))


def settle(job: Import, understood: Draft, tick: Callable[[], None]) -> tuple[Plan, int]:
    """The final plan and the number of rows. A fault in the file stops it with nothing stored."""
    plan, choices = understood.plan, Choices(**job.choices)
    plan.check(understood.table)
    date_column = plan.column(Role.DATE) or ""
    evidence, overlap = dates.Evidence(), IdOverlap(job, Reader(understood.table, plan))
    total = 0
    for rows in batches(understood.table.rows(), row_size, 2_000):
        total += len(rows)
        for row in rows if date_column else []:
            evidence.add(values.tidy(row.cells.get(date_column)))
        if plan.column(Role.ID) and not choices.source:
            overlap.add(rows)
        tick()
    if not total:
        raise FileProblem("The file has a header but no rows under it.")
    fallback = "" if evidence.contradicts_itself() else plan.date_order
    if not (order := choices.date_order or evidence.order() or fallback):
        examples = " and ".join(f"'{value}'" for value in evidence.examples.values())
        raise FileProblem(
            f"In the column '{date_column}', does the day or the month come first ({examples})? "
            "Say which on the import page, or with --date-order or date_order: day or month."
        )
    return replace(plan, date_order=order, scope=overlap.scope()), total


def memory(job: Import, plan: Plan) -> Choices:
    """All that a person confirmed. Otherwise the text columns, since ids depend on their order."""
    choices = Choices(**job.choices)
    if job.was_previewed:
        return Choices(list(plan.roles.items()), choices.date_order, choices.time_zone)
    return Choices([pair for pair in plan.roles.items() if pair[1] in (Role.TEXT, Role.TITLE)])


def row_size(row: Row) -> int:
    return sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))


def batches(items: Iterator[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Bounded in characters too, so that long rows take no more memory than short ones."""
    while True:
        batch, characters = [], 0
        for item in islice(items, most):
            batch.append(item)
            if (characters := characters + size(item)) > SAMPLE_CHARACTERS:
                break
        if not batch:
            return
        yield batch
