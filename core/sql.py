"""Raw SQL helpers, for look-ups and bulk writes where the ORM's own work is most of the time."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper

from core.database import dialect

M = TypeVar("M", bound=models.Model)


def fetch(sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    """Run a query, and return all its rows."""
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def insert(
    target: BaseDatabaseWrapper, table: str, names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Insert rows into a table. This is several times faster than bulk_create."""
    into = f"{table} ({', '.join(map(target.ops.quote_name, names))})"
    with target.wrap_database_errors, target.cursor() as cursor:
        dialect(target).insert_rows(cursor, into, rows)


def raw_one(model: type[M], condition: str, *parameters: Any) -> M | None:
    """Return the instance that meets the SQL condition, or None."""
    sql = f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {condition}"
    rows = fetch(sql, parameters)
    return from_row(model, rows[0]) if rows else None


def raw_get(model: type[M], pk: int) -> M:
    """Return the instance with this id, or raise the model's DoesNotExist."""
    if row := raw_one(model, "id = %s", pk):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


def columns(model: type[M]) -> str:
    """Return the list of columns to select for `from_row`."""
    table = model._meta.db_table
    return ", ".join(f'{table}."{field.column}"' for field in model._meta.concrete_fields)


def from_row(model: type[M], row: Sequence[Any]) -> M:
    """Build an instance from a row that has the model's `columns`."""
    values = list(row)
    for position, column, convert in _converters(model):
        values[position] = convert(values[position], column, connection)
    return model.from_db(connection.alias, [], values)


@cache
def _converters(model: Any) -> list[tuple[int, Any, Any]]:
    each = [field.get_col(model._meta.db_table) for field in model._meta.concrete_fields]
    return [
        (position, column, convert)
        for position, column in enumerate(each)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]
