"""Reads the logs through which triggers tell every process what has changed."""

import numpy as np

from search.encoders.spec import Ids
from workspaces.raw import fetch

KEPT = 100_000


class Log:
    """Gives what has been written since it was made, or last read."""

    def __init__(self, table: str) -> None:
        self._table = table
        self._last = fetch(f"SELECT coalesce(max(id), 0) FROM {table}")[0][0]

    def read(self) -> Ids | None:
        """None if entries that have not been read were trimmed away."""
        rows = fetch(f"SELECT * FROM {self._table} WHERE id > %s ORDER BY id", [self._last])
        if rows and rows[0][0] != self._last + 1:
            return None
        self._last += len(rows)
        return np.array([subject for _, subject in rows], np.int64)

    def trim(self) -> None:
        fetch(f"DELETE FROM {self._table} WHERE id <= %s", [self._last - KEPT])


def removals() -> Log:
    return Log("search_removal")


def edits() -> Log:
    return Log("search_edit")
