"""Which records pass a set of filters. Only its first use has to look at them all."""

import threading
from collections import OrderedDict

import numpy as np
from numpy.typing import NDArray

from feedback.filters import Filters
from search.index import ids
from search.index.sqlite import logs
from workspaces.models import Workspace
from workspaces.raw import fetch

KEPT = 16
# By record id.
Mask = NDArray[np.bool_]


class Passing:
    def __init__(self, workspace: Workspace, filters: Filters) -> None:
        self._sql, self._values = filters.apply(workspace).values("id").query.sql_with_params()
        self._lock = threading.Lock()
        self._mask: Mask | None = None
        self._edits = logs.edits()

    def current(self) -> Mask:
        with self._lock:
            mask, self._mask = self._mask, None  # An error midway means starting over.
            [(last,)] = fetch("SELECT coalesce(max(id), 0) FROM feedback_feedback")
            if mask is None or (edited := self._edits.read()) is None:
                self._edits = logs.edits()
                mask, passing = np.zeros(last + 1, bool), ids.from_sql(self._sql, self._values)
                mask[passing[passing <= last]] = True
            elif len(edited) or last >= len(mask):
                changed = np.concatenate(
                    [edited[edited < len(mask)], np.arange(len(mask), last + 1)]
                )
                mask = np.pad(mask, (0, max(last + 1 - len(mask), 0)))
                mask[changed] = False
                # By id, or SQLite might rather walk the filter's own index.
                each = f"SELECT 1 FROM ({self._sql}) AS passing WHERE passing.id = value"
                sql = f"SELECT value AS id FROM {ids.LIST} WHERE EXISTS ({each})"
                mask[ids.from_sql(sql, [ids.listed(changed), *self._values])] = True
            self._mask = mask
            return mask


_known: OrderedDict[str, Passing] = OrderedDict()
_lock = threading.Lock()


def of(workspace_id: int, filters: Filters) -> Mask:
    if filters.groups:  # Who is in one can change without any record changing.
        return Passing(Workspace(workspace_id), filters).current()
    key = repr((workspace_id, filters))
    with _lock:
        _known[key] = passing = _known.pop(key, None) or Passing(Workspace(workspace_id), filters)
        if len(_known) > KEPT:
            _known.popitem(last=False)
    return passing.current()
