"""Reads Excel and OpenDocument spreadsheets."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from feedback.importing.readers import headers
from feedback.importing.readers.headers import Line
from feedback.importing.readers.table import FileProblem, Table
from feedback.importing.rounded_ids import Inexact
from feedback.models import fingerprint

CONVERTER = Path(__file__).with_name("sheet_to_lines.py")
SECONDS = 300
TOO_BIG = "The sheet is too large to open. Delete any stray far-off cells, or save it as CSV."


def read(path: Path, sheet: str) -> Table:
    converted = path.with_name(f"sheet-{fingerprint(sheet)}")
    if not converted.exists():
        _convert(path, sheet, converted)
    with converted.open(encoding="utf-8") as file:
        sheets = json.loads(file.readline())
    grid = partial(_grid, converted)
    header = headers.find(grid)
    rows = partial(headers.rows, grid, header)
    others = ", ".join(sheets[1:])
    notes = [f"Only the sheet '{sheets[0]}' is read, not: {others}."] if others else []
    notes += header.notes
    return Table("Spreadsheet", header.columns, rows, header.layout, sheets=sheets, notes=notes)


def _convert(path: Path, sheet: str, converted: Path) -> None:
    draft = converted.with_suffix(".draft")
    command = [sys.executable, "-P", "-Wignore", "-X", "utf8", str(CONVERTER), str(path), sheet]
    try:
        with draft.open("w", encoding="utf-8") as output:
            done = subprocess.run(
                command, stdout=output, stderr=subprocess.PIPE, encoding="utf-8", timeout=SECONDS
            )
    except subprocess.TimeoutExpired:
        raise FileProblem(TOO_BIG) from None
    if done.returncode:
        explained = done.returncode == 1 and "Traceback" not in done.stderr
        raise FileProblem(done.stderr.strip() if explained else TOO_BIG)
    draft.replace(converted)


def _grid(converted: Path) -> Iterator[Line]:
    with converted.open(encoding="utf-8") as file:
        next(file)
        yield from enumerate(map(json.JSONDecoder(parse_int=Inexact).decode, file), 1)
