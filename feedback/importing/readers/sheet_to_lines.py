"""Writes one sheet as JSON Lines: first the sheets' names, then each row's cells as text.

It runs as its own process, because the parser holds the whole sheet in memory, and a single
far-off cell can make that gigabytes.
"""

import json
import sys
from datetime import date, time

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetVisibleEnum,
)

MEMORY_BYTES = 4 * 2**30


def convert(path: str, wanted: str) -> None:
    with open(path, "rb") as file:  # noqa: PTH123
        book = CalamineWorkbook.from_filelike(file)
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    heights = {name: _sheet(book, name).height for name in shown}
    names = [name for name in shown if heights[name]]
    if not names:
        sys.exit("The file is empty.")
    if wanted and wanted not in names:
        sys.exit(f"There is no sheet '{wanted}' with data. The sheets are: {', '.join(names)}.")
    names.sort(key=lambda name: (name != wanted, -heights[name]))
    print(json.dumps(names))
    for row in _sheet(book, names[0]).iter_rows():
        print(json.dumps([_text(cell) for cell in row]))


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _text(cell: object) -> str | int:
    """Converts a cell to text.

    A number that is too large to be exact stays a number, so that it can be told from text.
    """
    if isinstance(cell, float) and cell.is_integer():
        return int(cell) if abs(cell) > 2**53 else str(int(cell))
    if isinstance(cell, int) and abs(cell) > 2**53:
        return cell
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).replace("\0", "")


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        convert(*sys.argv[1:])
    except PasswordError:
        sys.exit("The spreadsheet has a password. Save a copy without one.")
    except CalamineError as error:
        if "limit" in str(error):
            raise
        sys.exit("The file is damaged, or is not a spreadsheet.")
