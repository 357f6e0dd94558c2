"""Finds the header in a grid of cells, below any titles, and reads the rows under it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from feedback.importing import layouts, names
from feedback.importing.layouts import PLAIN, Layout
from feedback.importing.table import MOST_COLUMNS, Column, FileProblem, Row

Line = tuple[int, list[str]]
Grid = Callable[[], Iterator[Line]]

LOOKAHEAD = 60
LOWEST_HEADER = 20
VALUE = re.compile(r"[-+]?\d[\d\s.,:/+TZ-]*")


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    rows_above_data: int
    layout: Layout = PLAIN
    familiar: int = 0  # How many of its names are known ones.


def filled(grid: Grid) -> Iterator[Line]:
    return (line for line in grid() if "".join(line[1]).strip())


def find(grid: Grid) -> Header:
    top = [[" ".join(cell.split()) for cell in row] for _, row in islice(filled(grid), LOOKAHEAD)]
    if not top:
        raise FileProblem("The file is empty.")
    if max(map(len, top)) > MOST_COLUMNS:
        raise FileProblem(f"The file has more than {MOST_COLUMNS:,} columns.")
    for position, cells in enumerate(top[:LOWEST_HEADER]):
        if (layout := layouts.recognise(cells)) is not PLAIN:
            return _known(layout, top, position)
    if (found := _header_position(top)) is None:
        return Header(_columns([[""] * max(map(len, top))], PLAIN), 0)
    familiar = sum(map(names.is_familiar, top[found]))
    return Header(_columns([top[found]], PLAIN), found + 1, familiar=familiar)


def rows(grid: Grid, header: Header) -> Iterator[Row]:
    keys = [column.name for column in header.columns]
    for line, cells in islice(filled(grid), header.rows_above_data, None):
        named = dict(zip(keys, cells, strict=False))
        if len(cells) > len(keys) and "".join(cells[len(keys) :]).strip():
            named["(beyond the header)"] = " | ".join(cells[len(keys) :])
            problem = "The row has more cells than the header. Is a separator not in quotes?"
            yield Row(line, named, problem)
        elif cells != keys:  # Files that were joined end to end repeat their header.
            yield Row(line, named)


def _header_position(top: list[list[str]]) -> int | None:
    counts = [sum(map(bool, cells)) for cells in top]
    usual = max(Counter(counts).items(), key=lambda pair: (pair[1], pair[0]))[0]
    widest = max(counts[: LOWEST_HEADER + 1])
    for position, cells in enumerate(top[:LOWEST_HEADER]):
        values = sum(bool(VALUE.fullmatch(cell)) for cell in cells)
        names_text = any(names.suggests("text", cell) for cell in cells)
        is_full = counts[position] >= min(usual, widest) and values <= len(cells) // 2
        if names_text and is_full and not _is_header(top[:position], counts, widest):
            return position
    for position, cells in enumerate(top[:LOWEST_HEADER]):
        if counts[position] >= max(usual, widest * 0.6):
            return position if _reads_as_names(cells) else None
    return 0 if _reads_as_names(top[0]) else None


def _is_header(above: list[list[str]], counts: list[int], widest: int) -> bool:
    """A cell that says "feedback" under a full row of names is a value, not a name."""
    return widest > 1 and any(
        count == widest and _reads_as_names(cells)
        for cells, count in zip(above, counts, strict=False)
    )


def _reads_as_names(cells: list[str]) -> bool:
    given = [cell for cell in cells if cell]
    if any(len(cell) < 15 and names.is_familiar(cell) for cell in given):
        return True
    if any(VALUE.fullmatch(cell) for cell in given):
        return False
    return len(given) > 1 or len(given[0].split()) <= 3 or given[0].endswith(("?", ":"))


def _known(layout: Layout, top: list[list[str]], position: int) -> Header:
    end = position + layout.header_rows
    # Someone may have deleted the extra header rows by hand. Only data has digits under an id.
    id_cells = [n for n, cell in enumerate(top[position]) if layout.role_of([cell]) == "id"]
    below = [
        cell for cells in top[position + 1 : end] for n in id_cells for cell in cells[n : n + 1]
    ]
    if any(re.search(r"\d|^R_", cell) for cell in below):
        end = position + 1
    if layout.marker and any(re.fullmatch(layout.marker, c[0]) for c in top[end : end + 1]):
        end += 1
    return Header(_columns(top[position:end], layout), end, layout, len(layout.requires) + 1)


def _columns(header_rows: list[list[str]], layout: Layout) -> list[Column]:
    columns: dict[str, Column] = {}
    group = ""
    for position, first in enumerate(header_rows[0]):
        labels = ["".join(cells[position : position + 1]) for cells in header_rows]
        # A question stands only above the first of its columns.
        group = first or (group if len(labels) > 1 else "")
        parts = [[group, *labels[1:]][row] for row in layout.name_rows if row < len(labels)]
        wanted = ": ".join(part for part in parts if part and part not in layout.unnamed)
        name = wanted = wanted or first or f"Column {position + 1}"
        copies = 1
        while name in columns:
            name = f"{wanted} ({(copies := copies + 1)})"
        columns[name] = Column(name, tuple(filter(None, labels)))
    return list(columns.values())
