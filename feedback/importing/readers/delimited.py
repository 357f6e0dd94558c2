"""Reads CSV and similar formats, and plain text with one item a line."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from feedback.importing import names
from feedback.importing.readers import headers, text_files
from feedback.importing.readers.headers import Grid, Line
from feedback.importing.readers.table import (
    LINE_CHARACTERS,
    MAX_COLUMNS,
    Column,
    FileProblem,
    Row,
    Table,
)

csv.field_size_limit(LINE_CHARACTERS)

TRIAL_CHARACTERS = 1_000_000
ONE_COLUMN = "\0"  # Never in a line, so that a single column may hold commas without quotes.
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", ONE_COLUMN: ""}


def read(path: Path, encoding: str, maybe_lines: bool) -> Table:
    top = _first_lines(path, encoding)
    # Tried leniently, so that a fault in the file does not make a wrong separator look better.
    trials = {separator: partial(_trial, top, separator) for separator in SEPARATORS}
    separator = max(trials, key=lambda candidate: _separator_score(trials[candidate]))
    grid = partial(_grid, path, encoding, separator)
    if maybe_lines and not _names_a_text_column(trials[separator]):
        return Table(
            "Text, one item a line",
            [Column("text")],
            partial(_items, path, encoding),
            encoding=encoding,
        )
    header = headers.find(grid)
    kind = f"Text separated by {SEPARATORS[separator]}" if SEPARATORS[separator] else "One column"
    rows = partial(headers.rows, grid, header)
    return Table(
        kind,
        header.columns,
        rows,
        header.layout,
        encoding,
        notes=header.notes,
        guards_formulas=True,
    )


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines, characters = [], 0
    for line in islice(text_files.lines(path, encoding), 2_000):
        lines.append(line[:TRIAL_CHARACTERS])
        characters += len(line)
        if characters > TRIAL_CHARACTERS:
            break
    return lines


def _trial(top: list[str], separator: str) -> Iterator[Line]:
    rows = csv.reader(top, delimiter=separator, skipinitialspace=True)
    return enumerate(cells[:MAX_COLUMNS] for cells in rows)


def _separator_score(grid: Grid) -> tuple[bool, float, int]:
    """Scores how well a separator explains the top of the file."""
    if not any(headers.nonblank_rows(grid)):
        return True, 9, 0  # Nothing but this separator, so the file will be reported as empty.
    header = headers.find(grid)
    below = islice(headers.nonblank_rows(grid), header.rows_above_data, headers.LOOKAHEAD)
    widths = [len(cells) for _, cells in below]
    width = len(header.columns)
    even = (1 + widths.count(width)) / (1 + len(widths))
    if width > 1:
        return bool(header.familiar), even + header.familiar / 2, width
    # A lone column fits any file, so it only wins where no separator is convincing.
    alone = header.rows_above_data == 1 and names.suggests("text", header.columns[0].name)
    return alone, even * (0.6 if header.rows_above_data else 0.3), width


def _names_a_text_column(grid: Grid) -> bool:
    with suppress(FileProblem):
        header = headers.find(grid)
        named = any(names.suggests("text", column.name) for column in header.columns)
        return len(header.columns) > 1 and (named or header.familiar > 1)
    return False


def _items(path: Path, encoding: str) -> Iterator[Row]:
    for number, line in enumerate(text_files.lines(path, encoding), 1):
        if line.strip():
            yield Row(number, {"text": line})


def _grid(path: Path, encoding: str, separator: str) -> Iterator[Line]:
    latest = ""

    def remembered() -> Iterator[str]:
        nonlocal latest
        for line in text_files.lines(path, encoding):
            latest = line
            yield line

    # Strict, or one stray quotation mark would silently swallow the rows after it.
    reader = csv.reader(remembered(), delimiter=separator, strict=True, skipinitialspace=True)
    while True:
        first = reader.line_num + 1
        try:
            yield first, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > first or "end of data" in str(error):
                raise FileProblem(
                    f"A quotation mark in the row at line {first} is not closed properly, "
                    "so the rows after it cannot be told apart. Mend it and import the file again."
                ) from None
            yield first, _unquoted(latest, separator)


def _unquoted(line: str, separator: str) -> list[str]:
    """Splits a line that is not valid CSV, keeping the marks in `"Great" product` as text."""
    cells = line.rstrip("\r\n").split(separator)
    return [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]
