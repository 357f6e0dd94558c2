"""Finds the choices of earlier imports that apply to a file with the same columns."""

from dataclasses import dataclass, field, replace

from feedback.importing import names, sides, values
from feedback.importing.plan import Choices, Role
from feedback.importing.readers.table import Row, Table
from feedback.models import Import
from jobs.models import State

# The roles that a record's identity is made from, with an id and without.
WITH_ID = frozenset({Role.ID, Role.SOURCE})
WITHOUT_ID = WITH_ID | {Role.TEXT, Role.TITLE, Role.DATE, Role.RATING}
MAX_IMPORTS_COMPARED = 50


@dataclass(frozen=True)
class Precedent:
    memory: Choices = field(default_factory=Choices)
    is_confirmed: bool = False
    # Roles that only the remembered columns may have, or stored records would not be recognised.
    fixed: frozenset[Role] = frozenset()


def find(job: Import, signature: str, table: Table, sample: list[Row]) -> Precedent:
    """Returns the choices to reuse for this file.

    Those that a person last confirmed win, however many imports without a preview have come since.
    """
    earlier = job.workspace.imports.filter(signature=signature, state=State.DONE).order_by("-id")
    if confirmed := earlier.filter(was_previewed=True).first():
        memory = Choices(**confirmed.memory)
        if not memory.date_order:
            given = earlier.filter(was_previewed=True).values_list("memory", flat=True)
            orders = filter(None, (other.get("date_order") for other in given))
            memory = replace(memory, date_order=next(orders, ""))
        if "notes" not in confirmed.plan:  # Release 0.2.0 offered no role for such a column.
            roles = [
                (c, r) for c, r in memory.roles if r != Role.METADATA or not sides.may_name_side(c)
            ]
            memory = replace(memory, roles=roles)
            if confirmed == earlier.first():  # Later files were imported without its source.
                memory = replace(memory, source=confirmed.choices.get("source", ""))
        return Precedent(memory, is_confirmed=True)

    earlier = earlier.filter(undone=False)
    if not (latest := earlier.first()):
        return Precedent(Choices(source=_source_of_similar(job, table)))
    texts = [] if _guessed_agents_text(latest, table) else Choices(**latest.memory).roles
    # Release 0.2.0, whose plans have no notes, chose columns by other rules.
    older = earlier.exclude(plan__has_key="notes")
    if not (old := older.filter(name=job.name).first() or older.first()):
        source = latest.plan["source"] if latest.plan.get("source_is_remembered") else ""
        return Precedent(Choices(texts, source=source))
    roles = [(column, role) for column, role in old.plan["roles"]]
    if _has_ids(roles, sample):
        pairs = [*texts, *(pair for pair in roles if pair[1] in WITH_ID)]
        return Precedent(Choices(pairs), fixed=WITH_ID)
    if _guessed_agents_text(old, table):
        return Precedent(Choices(texts))
    return Precedent(Choices([pair for pair in roles if pair[1] in WITHOUT_ID]), fixed=WITHOUT_ID)


def removed_fields(job: Import, signature: str) -> set[str]:
    """Returns the fields that an admin has removed since these columns were last confirmed."""
    cleanups = job.workspace.cleanups.all()
    confirmed = job.workspace.imports.filter(signature=signature, was_previewed=True)
    if last := confirmed.filter(state=State.DONE).order_by("id").last():
        cleanups = cleanups.filter(created_at__gt=last.created_at)
    return {name for own in cleanups.values_list("removes_fields", flat=True) for name in own}


def _source_of_similar(job: Import, table: Table) -> str:
    """Returns the source confirmed for the same export, give or take a few columns."""
    now = {column.name.casefold() for column in table.columns}
    confirmed = job.workspace.imports.filter(state=State.DONE, was_previewed=True, undone=False)
    for memory in confirmed.order_by("-id").values_list("memory", flat=True)[:MAX_IMPORTS_COMPARED]:
        before = {column.casefold() for column, _ in memory.get("roles", [])}
        if len(now & before) >= 2 / 3 * len(now | before):
            return str(memory.get("source", ""))
    return ""


def _has_ids(roles: list[tuple[str, str]], sample: list[Row]) -> bool:
    column = next((column.casefold() for column, role in roles if role == Role.ID), None)
    return all(
        any(values.tidy(cell) for name, cell in row.cells.items() if name.casefold() == column)
        for row in sample
    )


def _guessed_agents_text(earlier: Import, table: Table) -> bool:
    """Tells whether an import guessed that the company's own column was the text."""
    if any(role == Role.TEXT for _, role in earlier.choices.get("roles", [])):
        return False
    return "notes" not in earlier.plan and any(
        names.is_agent_text(column) or table.layout.is_agent_text(column)
        for column, role in earlier.plan["roles"]
        if role == Role.TEXT
    )
