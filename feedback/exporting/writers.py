"""Writes records as CSV, JSON Lines or Excel."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from typing import IO

from feedback import formulas
from feedback.exporting import tables
from feedback.exporting.tables import Exported

EXCEL_ROWS = 1_048_576
EXCEL_CELL = 32_767


class ExportProblem(Exception):
    """The records do not fit the format. The message is written for the user."""


def write_csv(items: Iterable[Exported], file: IO[bytes]) -> None:
    # The byte order mark makes Excel read UTF-8.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    # Quoted throughout, so that no text splits where a semicolon is taken for the separator.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in tables.rows(items):
        writer.writerow([formulas.guard(cell) if isinstance(cell, str) else cell for cell in row])
    text.detach()


def write_jsonl(items: Iterable[Exported], file: IO[bytes]) -> None:
    for item in items:
        file.write(json.dumps(tables.as_object(item), ensure_ascii=False).encode() + b"\n")


def write_xlsx(items: Iterable[Exported], file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet("Feedback")
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.set_column(1, 7, 18)
        sheet.set_column(2, 2, 80)
        for number, row in enumerate(tables.rows(items)):
            if number == EXCEL_ROWS:
                raise ExportProblem("There are more records than Excel has rows. Export CSV.")
            for column, cell in enumerate(row):
                if isinstance(cell, int | float):
                    sheet.write_number(number, column, cell)
                elif cell and len(cell) > EXCEL_CELL:
                    raise ExportProblem(f"Record {row[0]} is too long for Excel. Export CSV.")
                elif cell:  # A cell that is typed as text is never a formula.
                    sheet.write_string(number, column, cell)


WRITERS: dict[str, Callable[[Iterable[Exported], IO[bytes]], None]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "xlsx": write_xlsx,
}
