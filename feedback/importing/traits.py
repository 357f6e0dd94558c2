"""Detects what only a whole column shows: HTML, null markers, lists, rounded ids and replies."""

from collections import Counter
from dataclasses import replace

from feedback.importing import names, rounded_ids, sides, values
from feedback.importing.plan import Plan, Role
from feedback.importing.readers.table import Row, Table
from feedback.text import markup

# As programs write "no value", and as people are more likely to type it.
WRITTEN = {"NA", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
MARKERS = WRITTEN | {"N/A", "n/a", "N/a", "na", "Na"}
# The first that a column has is its separator. The filter splits semicolon lists itself.
SEPARATORS = ";,| "


class Traits:
    """Looks at rows, and adds what they show to a plan."""

    def __init__(self, table: Table, plan: Plan) -> None:
        self._plan = plan
        exact = table.layout.verbatim
        texts = [] if exact else [*plan.columns(Role.TEXT), *plan.columns(Role.TITLE)]
        kept = [] if exact else plan.columns(Role.METADATA)
        self._markup = {column: markup.MarkupDetector() for column in texts}
        self._markers: dict[str, Counter[str]] = {column: Counter() for column in texts}
        self._separators: dict[str, set[str]] = {
            column: set() for column in kept if names.suggests("tags", column)
        }
        self._rounding = rounded_ids.RoundingDetector(is_spreadsheet=bool(table.sheets))
        self._numbers = [*plan.columns(Role.RATING), *plan.columns(Role.DATE)]
        self._markers_for_numbers: set[str] = set()
        self._has_replies = False

    def add(self, rows: list[Row]) -> None:
        def cells(column: str) -> list[str]:
            return [cell.strip() for row in rows if isinstance(cell := row.cells.get(column), str)]

        for column, detector in self._markup.items():
            texts = cells(column)
            for text in texts:
                detector.add(text)
            self._markers[column].update(text for text in texts if not text or text in MARKERS)
        for column in self._numbers:
            self._markers_for_numbers |= MARKERS.intersection(cells(column))
        for column, seen in self._separators.items():
            seen.update(set("".join(cells(column))).intersection(SEPARATORS))
        if id_column := self._plan.column(Role.ID):
            for row in rows:
                self._rounding.add(row.cells.get(id_column))
        if (side := self._plan.column(Role.SIDE)) and not self._has_replies:
            said = {values.tidy(row.cells.get(side)) for row in rows}
            self._has_replies = any(sides.is_company(side, value) for value in said)

    def plan(self) -> Plan:
        """Returns the plan with what the rows have shown.

        What it had found from fewer rows stands, since a preview may have shown it.
        """
        plan = self._plan
        kinds = {column: kind for column, seen in self._markup.items() if (kind := seen.kind())}
        shown = {column: kind for column, kind in plan.markup.items() if kind == markup.HTML}
        markers = {column: found for column in self._markers if (found := self._marker(column))}
        lists = {
            column: next((mark for mark in SEPARATORS if mark in seen), " ")
            for column, seen in self._separators.items()
        }
        plan = replace(
            plan,
            markup=plan.markup | kinds | shown,
            markers=markers | plan.markers,
            lists={column: mark for column, mark in lists.items() if mark != ";"},
        )
        notes = [*plan.notes, *self._notes(plan)]
        if (column := plan.column(Role.ID)) and (example := self._rounding.example()):
            plan = replace(plan, roles=plan.roles | {column: Role.IGNORE.value}, rounded_id=column)
            notes.append(
                f"The IDs in '{column}' were rounded by a spreadsheet ({example[:30]}), so they "
                "are not used, and rows are recognised by their content. To use them, discard or "
                "undo this import, and take the original export, not saved from a spreadsheet."
            )
        return replace(plan, notes=list(dict.fromkeys(notes)))

    def _marker(self, column: str) -> str:
        """Returns the column's null marker, or "". One NA among real answers is an answer."""
        counts = self._markers[column]
        for marker, count in counts.most_common():
            # A program leaves no cell empty, and spells its mark in one way.
            is_alone = len(counts) == 1
            if marker and is_alone and marker in self._markers_for_numbers:
                return marker
            is_usual = count > self._markup[column].filled / 3
            if marker in WRITTEN and count > 1 and (is_alone or is_usual):
                return marker
        return ""

    def _notes(self, plan: Plan) -> list[str]:
        notes = [
            f"'{column}' holds HTML, which is read as plain text."
            for column, kind in plan.markup.items()
            if kind == markup.HTML
        ]
        notes += [f"In '{c}', {mark} is taken to mean no text." for c, mark in plan.markers.items()]
        if self._has_replies:
            notes.append(
                f"The company's own replies, going by '{plan.column(Role.SIDE)}', are skipped. "
                "To import them too, keep that column as a field."
            )
        return notes
