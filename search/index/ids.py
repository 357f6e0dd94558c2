"""Fetches many ids as one array, several times faster than row by row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from search.encoders.spec import Ids


def from_sql(sql: str, parameters: Sequence[Any]) -> Ids:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT coalesce(group_concat(id), '') FROM ({sql})", parameters)
        return np.fromstring(cursor.fetchone()[0], np.int64, sep=",")


def from_queryset(rows: QuerySet[Any]) -> Ids:
    return from_sql(*rows.values("id").query.sql_with_params())
