"""Finds the header in a grid of cells, below any titles, and reads the rows under it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from feedback.importing import layouts, names
from feedback.importing.layouts import PLAIN, Layout
from feedback.importing.readers.table import MAX_COLUMNS, Column, FileProblem, Row

Line = tuple[int, list[str]]
Grid = Callable[[], Iterator[Line]]

LOOKAHEAD = 60
LOWEST_HEADER = 20
VALUE = re.compile(r"[-+]?\d[\d\s.,:/+TZ-]*")
# What a cell of data looks like, and a column's name does not.
DATA = {
    "date": re.compile(r"\d{1,4}[./-](\d{1,2}|[^\W\d]{3,4})[./-]\d{2,4}\b.{0,25}|\d{4}-.*T\d.*"),
    "number": VALUE,
    "address": re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+"),
    "sentence": re.compile(
        r"(?!What|How|Which|Why|.*(\?|\b(?i:your?|please|tell|describe)\b))(\S+ ){3}.*[.!]"
    ),
}
NO_HEADER = "The file has no header, so every row is read and its columns are called by number."


@dataclass(frozen=True)
class Header:
    columns: list[Column]
    rows_above_data: int
    layout: Layout = PLAIN
    familiar: int = 0  # How many of its names are known ones.
    notes: list[str] = field(default_factory=list)


def nonblank_rows(grid: Grid) -> Iterator[Line]:
    return (line for line in grid() if "".join(line[1]).strip())


def find(grid: Grid) -> Header:
    top = [
        [" ".join(cell.split()) for cell in row]
        for _, row in islice(nonblank_rows(grid), LOOKAHEAD)
    ]
    if not top:
        raise FileProblem("The file is empty.")
    if max(map(len, top)) > MAX_COLUMNS:
        raise FileProblem(f"The file has more than {MAX_COLUMNS:,} columns.")
    if _lacks_name_for_row_numbers(top):
        top[0].insert(0, "")
    for position, cells in enumerate(top[:LOWEST_HEADER]):
        below = top[position + 1] if position + 1 < len(top) else []
        if (layout := layouts.recognise(cells, below)) is not PLAIN:
            return replace(
                _layout_header(layout, top, position), notes=_title_notes(top[:position])
            )
    if (found := _header_position(top)) is None:
        return Header(_columns([[""] * max(map(len, top))], PLAIN), 0, notes=[NO_HEADER])
    familiar = sum(map(names.is_familiar, top[found]))
    notes = _title_notes(top[:found])
    if not familiar and not any("?" in cell for cell in top[found]):
        notes.append(f"The row {_quoted(top[found])} is taken as the names of the columns.")
    return Header(_columns([top[found]], PLAIN), found + 1, familiar=familiar, notes=notes)


def rows(grid: Grid, header: Header) -> Iterator[Row]:
    keys = [column.name for column in header.columns]
    written = ["".join(column.labels[:1]) for column in header.columns]
    for line, cells in islice(nonblank_rows(grid), header.rows_above_data, None):
        named = dict(zip(keys, cells, strict=False))
        if len(cells) > len(keys) and "".join(cells[len(keys) :]).strip():
            named["(beyond the header)"] = " | ".join(cells[len(keys) :])
            problem = "The row has more cells than the header. Is a separator not in quotes?"
            yield Row(line, named, problem)
        elif cells not in (keys, written):  # Files that were joined end to end repeat their header.
            yield Row(line, named)


def _title_notes(above: list[list[str]]) -> list[str]:
    titles = [cells for cells in above if not cells[0].startswith("sep=")]
    if not titles:
        return []
    count = (
        "1 row above the header is"
        if len(titles) == 1
        else f"{len(titles)} rows above the header are"
    )
    return [f"{count} not imported: {'; '.join(map(_quoted, titles[:3]))}."]


def _quoted(cells: list[str]) -> str:
    text = ", ".join(filter(None, cells))
    return f"'{text[:60]}…'" if len(text) > 60 else f"'{text}'"


def _lacks_name_for_row_numbers(top: list[list[str]]) -> bool:
    """Tells whether the header is one cell short, as R's write.table leaves it."""
    header, *below = top
    if not below or not all(header) or any(len(cells) != len(header) + 1 for cells in below):
        return False
    numbers = {cells[0] for cells in below if cells[0].isdecimal()}
    if len(numbers) < len(below) or not any(cells[-1] for cells in below):
        return False
    if len(header) == 1:  # Otherwise it is a title.
        return header[0] == "x" or (names.suggests("text", header[0]) and " " not in header[0])
    # The numbers may be the first column's own, in rows that each have an unquoted separator.
    is_numeric = any(names.suggests(kind, header[0]) for kind in ["id", "rating", "date"])
    return not is_numeric or all(re.search(r"\d|^NA$", cells[1]) for cells in below)


def _header_position(top: list[list[str]]) -> int | None:
    counts = [sum(map(bool, cells)) for cells in top]
    usual = max(Counter(counts).items(), key=lambda pair: (pair[1], pair[0]))[0]
    widest = max(counts[: LOWEST_HEADER + 1])
    candidates = range(len(top[:LOWEST_HEADER]))
    counts[: len(candidates)] = [counts[n] + _index_cells(top, n) for n in candidates]
    for position in candidates:
        cells = top[position]
        values = sum(bool(VALUE.fullmatch(cell)) for cell in cells)
        names_text = any(names.suggests("text", cell) for cell in cells)
        has_gaps = counts[position] >= max(3, widest * 0.6) and _count_familiar(cells) > 1
        is_full = (counts[position] >= min(usual, widest) or has_gaps) and values <= len(cells) // 2
        if names_text and is_full and not _is_data(top, position):
            # A cell that says "feedback" under a full row is a value, not a name.
            above = (n for n in range(position) if widest > 1 and counts[n] >= widest)
            if not any(_reads_as_names(top, n) or _is_data(top, n) for n in above):
                return position
            if _count_familiar(cells) > 1 and not any(
                _count_familiar(row) > 1 for row in top[:position]
            ):
                return position
    for position in candidates:
        if counts[position] >= max(usual, widest * 0.6):
            return position if _reads_as_names(top, position) else None
    return 0 if _reads_as_names(top, 0) else None


def _index_cells(top: list[list[str]], position: int) -> int:
    """Counts the empty cells above the index that pandas and R write before the columns."""
    below = top[position + 1] if position + 1 < len(top) else []
    empty = next((n for n, cell in enumerate(top[position]) if cell), 0)
    is_index = below and all(below[:empty]) and not names.is_familiar(below[0])
    return empty if is_index else 0


def _count_familiar(cells: list[str]) -> int:
    return sum(map(_is_familiar, cells))


def _is_familiar(cell: str) -> bool:
    # "No" is more often an answer than a name for the id.
    return cell.lower() != "no" and names.is_familiar(cell) and not DATA["sentence"].fullmatch(cell)


def _is_data(top: list[list[str]], position: int) -> bool:
    """Tells whether more of the row's cells are like those under them than are known names."""
    alike = familiar = 0
    for number, cell in enumerate(top[position][:50]):
        below = [
            text for cells in top[position + 1 :] for text in cells[number : number + 1] if text
        ]
        kind = next((kind for kind, shape in DATA.items() if shape.fullmatch(cell[:300])), "")
        if _is_familiar(cell) or names.suggests("personal", cell):
            familiar += 1
        elif cell in below and len(set(below)) > 1 and top[position] not in top[position + 1 :]:
            alike += 1
        elif kind == "sentence":  # Above answers that repeat, it is a statement to agree with.
            alike += len({text for text in below if text.count(" ") > 1}) > len(below) / 2
        elif kind and not (kind == "number" and familiar):  # Columns may be called 2025, 2026.
            alike += sum(bool(DATA[kind].fullmatch(text[:300])) for text in below) > len(below) / 2
    asks = sum(cell.endswith("?") for cell in top[position]) > 1
    return alike >= max(familiar + asks, 1)


def _reads_as_names(top: list[list[str]], position: int) -> bool:
    given = [cell for cell in top[position] if cell]
    numbered = ["", *map(str, range(len(given)))]
    if given and top[position] == numbered and _index_cells(top, position):
        return True  # So pandas calls columns that were given no names.
    if not given or _is_data(top, position):
        return False
    if any(len(cell) < 15 and _is_familiar(cell) for cell in given):
        return True
    if any(VALUE.fullmatch(cell) for cell in given):
        return False
    if len(given) > 1 or given[0].endswith(("?", ":")):
        return True
    return len(given[0].split()) <= 3 and top[position] not in top[position + 1 :]


def _layout_header(layout: Layout, top: list[list[str]], position: int) -> Header:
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
    return Header(_columns(top[position:end], layout), end, layout, len(layout.requires) + 2)


def _columns(header_rows: list[list[str]], layout: Layout) -> list[Column]:
    columns: dict[str, Column] = {}
    group = ""
    for position, first in enumerate(header_rows[0]):
        labels = ["".join(cells[position : position + 1]) for cells in header_rows]
        # A question stands only above the first of its columns.
        group = first or (group if len(labels) > 1 else "")
        header = [group, *labels[1:]]
        parts = [header[row] for row in layout.name_rows if row < len(labels)]
        wanted = ": ".join(part for part in parts if part and part not in layout.unnamed)
        name = wanted = wanted or first or f"Column {position + 1}"
        copies = 1
        while name in columns:
            copies += 1
            name = f"{wanted} ({copies})"
        columns[name] = Column(name, tuple(filter(None, labels)), not (group or any(labels)))
    return list(columns.values())
