"""Tells which records pass a set of filters, and caches the verdicts where that is safe."""

import threading
from collections import OrderedDict

import numpy as np
from numpy.typing import NDArray

from core import ids
from core.arrays import Ids
from feedback.filters import Filters
from search.index import counters
from workspaces.models import Workspace

MAX_CACHED = 16
BULK_SHARE = 0.02  # As a share of the records.
UNKNOWN, FAILS, PASSES = range(3)

# By record id. An edit to any record of the workspace changes the key.
_known: OrderedDict[str, NDArray[np.int8]] = OrderedDict()
_lock = threading.Lock()


def passes_filters(workspace_id: int, filters: Filters, records: Ids) -> NDArray[np.bool_]:
    """Return whether each of these records passes the filters."""
    if not filters or not len(records):
        return np.ones(len(records), bool)
    verdicts = _verdicts(workspace_id, filters, int(records.max()) + 1)
    if len(unknown := np.unique(records[verdicts[records] == UNKNOWN])):
        passed = filters.apply(Workspace(workspace_id))
        if len(unknown) > BULK_SHARE * len(verdicts) and verdicts.any():
            # A filter that is used again is likely to be used often, so all are decided at once.
            found_ids = ids.from_queryset(passed.filter(pk__lte=unknown[-1]))
            all_verdicts = np.full(unknown[-1] + 1, FAILS, np.int8)
            all_verdicts[found_ids] = PASSES
            verdicts[: len(all_verdicts)] = all_verdicts
        else:
            sql, values = passed.values("id").query.sql_with_params()
            # By id, or SQLite might rather walk the filter's own index for each.
            each = f"SELECT 1 FROM ({sql}) AS passing WHERE passing.id = value"
            sql = f"SELECT value AS id FROM {ids.TABLE} WHERE EXISTS ({each})"
            found_ids = ids.from_sql(sql, [ids.as_parameter(unknown), *values])
            verdicts[unknown] = np.where(np.isin(unknown, found_ids), PASSES, FAILS)
    found: NDArray[np.bool_] = verdicts[records] == PASSES
    return found


def _verdicts(workspace_id: int, filters: Filters, size: int) -> NDArray[np.int8]:
    """Return the verdicts so far, by record id, for the caller to fill in."""
    if not filters.is_cacheable:
        return np.zeros(size, np.int8)
    key = repr((workspace_id, filters, counters.edits(workspace_id)))
    with _lock:
        verdicts = _known.pop(key, np.zeros(0, np.int8))
        if len(verdicts) < size:
            verdicts = np.pad(verdicts, (0, size + size // 8 - len(verdicts)))
        _known[key] = verdicts
        if len(_known) > MAX_CACHED:
            _known.popitem(last=False)
    return verdicts
