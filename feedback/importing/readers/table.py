"""The table that every kind of file is read into, and the limits on files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from feedback.importing.layouts import PLAIN, Layout

FILE_BYTES = 2**30
UNPACKED_BYTES = 2**30
LINE_CHARACTERS = 10_000_000
MAX_COLUMNS = 2_000
JSON_DEPTH = 20


class FileProblem(Exception):
    """The file cannot be imported as it is. The message says why, and what to do."""


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # Text, except in JSON.
    problem: str = ""


@dataclass(frozen=True)
class Column:
    name: str
    # Its cells in each header row, where there are several.
    labels: tuple[str, ...] = ()
    is_unnamed: bool = False  # The file gives it no name, so it is called by its position.

    def all_names(self) -> tuple[str, ...]:
        return (self.name, *self.labels)


@dataclass(frozen=True)
class Table:
    kind: str
    columns: list[Column]
    rows: Callable[[], Iterator[Row]]
    layout: Layout = PLAIN
    encoding: str = ""
    sheets: list[str] = field(default_factory=list)  # The one that is read comes first.
    notes: list[str] = field(default_factory=list)  # What else the file has, and was not read.
    # Whether an export would have had to put an apostrophe before formulas.
    guards_formulas: bool = False
