"""Passes many ids to or from the database as one value, several times faster than row by row."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from core.arrays import Ids
from core.database import dialect
from core.sql import fetch

NONE = np.empty(0, np.int64)
# A table of the ids that `as_parameter` gives, in a column called value.
TABLE = dialect().ID_TABLE


def as_parameter(ids: Ids | Iterable[int]) -> str:
    """Return the ids as the parameter of TABLE."""
    joined = ",".join(map(str, ids.tolist() if isinstance(ids, np.ndarray) else ids))
    return dialect().id_array(joined)


def subquery(ids: Ids | Iterable[int]) -> RawSQL:
    """Return a subquery of the ids, for an `in` look-up of any length."""
    return RawSQL(f"SELECT value FROM {TABLE}", [as_parameter(ids)])


def from_sql(sql: str, parameters: Sequence[Any]) -> Ids:
    """Run a query, and return its column called id."""
    [(joined,)] = fetch(f"SELECT {dialect().JOINED_IDS} FROM ({sql}) AS found", parameters)
    return np.fromstring(joined or "", np.int64, sep=",")


def from_queryset(rows: QuerySet[Any], column: str = "id") -> Ids:
    sql, parameters = rows.values(column).query.sql_with_params()
    return from_sql(f"SELECT {column} AS id FROM ({sql}) AS listed", parameters)
