"""Plans an import: a draft from the file's first rows, then a final plan from all of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from feedback.batches import batches
from feedback.importing import dates, precedents, proposal, uploads, values
from feedback.importing.entries import Reader
from feedback.importing.identity import IdOverlap
from feedback.importing.plan import Choices, Plan, Role
from feedback.importing.readers.table import FileProblem, Row, Table
from feedback.importing.traits import Traits
from feedback.models import Import, fingerprint

SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Draft:
    table: Table
    sample: list[Row]
    plan: Plan  # Its date order is the one to fall back on, if there is one.
    signature: str
    is_remembered: bool

    def date_order_detector(self) -> dates.OrderDetector:
        column = self.plan.column(Role.DATE) or ""
        return dates.OrderDetector(values.tidy(row.cells.get(column)) for row in self.sample)

    def date_order(self, choices: Choices) -> str:
        """Returns the date order that the first rows show, or "" if they leave it open."""
        return choices.date_order or self.date_order_detector().order() or self.plan.date_order


def draft(job: Import) -> Draft:
    """Proposes a plan from the first rows, the person's choices and earlier imports."""
    table, choices = uploads.table(job), Choices(**job.choices)
    sample = next(batches(table.rows(), row_size, SAMPLE_ROWS), [])
    signature = fingerprint(repr(sorted(column.name.casefold() for column in table.columns)))
    precedent = precedents.find(job, signature, table, sample)
    remembered, chosen = precedent.memory, _chosen_roles(choices, table)
    roles = proposal.propose(table, sample, chosen, remembered.roles, precedent.fixed)
    removed = precedents.removed_fields(job, signature) - {column for column, _ in chosen}
    left_out = {c: Role.IGNORE.value for c in removed if roles.get(c) == Role.METADATA}
    remembered_source = "" if choices.source or choices.forgets_source else remembered.source
    dated = (column.labels for column in table.columns if roles[column.name] == Role.DATE)
    plan = Plan(
        roles=roles | left_out,
        source=choices.source or remembered_source or table.layout.default_source,
        source_is_remembered=bool(remembered_source),
        date_order=choices.date_order or remembered.date_order or table.layout.date_order,
        time_zone=choices.time_zone
        or table.layout.time_zone(next(dated, ()))
        or remembered.time_zone,
    )
    if remembered_source:
        plan.notes.append(f"Its source is '{remembered_source}', as for the last file like it.")
    if precedent.fixed and roles != proposal.propose(table, sample, chosen, remembered.roles):
        plan.notes.append(
            "Its columns are used as in an earlier import, so that those records are recognised. "
            "Another choice of ID or text would add them again."
        )
    traits = Traits(table, plan)
    traits.add(sample)
    return Draft(table, sample, traits.plan(), signature, precedent.is_confirmed)


def _chosen_roles(choices: Choices, table: Table) -> list[tuple[str, str]]:
    """Carries the chosen roles over to the columns that another encoding or sheet gives."""
    before, now = choices.columns, [column.name for column in table.columns]
    if not before or sorted(map(str.casefold, before)) == sorted(map(str.casefold, now)):
        return choices.roles
    if table.sheets or len(before) != len(now):
        return []
    renamed = dict(zip(before, now, strict=True))
    return [(renamed[column], role) for column, role in choices.roles]


def finalize(job: Import, draft: Draft, on_batch: Callable[[], None]) -> tuple[Plan, int]:
    """Checks the whole file, and returns the final plan and the number of rows.

    A fault in the file raises FileProblem before anything is stored.
    """
    table, plan, choices = draft.table, draft.plan, Choices(**job.choices)
    plan.check(table)
    date_column = plan.column(Role.DATE) or ""
    detector, traits = dates.OrderDetector(), Traits(table, plan)
    overlap = IdOverlap(job, Reader(table, plan))
    total = 0
    for rows in batches(table.rows(), row_size, 2_000):
        total += len(rows)
        traits.add(rows)
        if date_column:
            for row in rows:
                detector.add(values.tidy(row.cells.get(date_column)))
        if plan.column(Role.ID) and not choices.source:
            overlap.add(rows)
        on_batch()
    if not total:
        raise FileProblem("The file has a header but no rows under it.")
    fallback = "" if detector.contradicts_itself() else plan.date_order
    if not (order := choices.date_order or detector.order() or fallback):
        examples = " and ".join(f"'{value}'" for value in detector.examples.values())
        raise FileProblem(
            f"In the column '{date_column}', does the day or the month come first ({examples})? "
            "Say which on the import page, or with --date-order or date_order: day or month."
        )
    final = replace(traits.plan(), date_order=order)
    if not final.column(Role.ID) or choices.source:
        return final, total
    if (final.markup, final.markers) != (plan.markup, plan.markers):
        # Later rows have changed how texts are read, and so which agree with stored ones.
        overlap = IdOverlap(job, Reader(table, final))
        for rows in batches(table.rows(), row_size, 2_000):
            overlap.add(rows)
            on_batch()
    return replace(final, scope=overlap.scope()), total


def choices_to_remember(job: Import, plan: Plan) -> Choices:
    """Returns the choices to reuse for the next file with these columns.

    That is all that a person confirmed, or else the text columns, since ids depend on their order.
    """
    choices = Choices(**job.choices)
    if job.was_previewed:
        source = plan.source if plan.source_is_remembered else choices.source
        return Choices(
            plan.roles_to_remember(plan.roles), choices.date_order, choices.time_zone, source
        )
    return Choices([pair for pair in plan.roles.items() if pair[1] in (Role.TEXT, Role.TITLE)])


def row_size(row: Row) -> int:
    return sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))
