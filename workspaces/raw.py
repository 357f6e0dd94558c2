"""For the few look-ups that every search makes, where the ORM's own work is most of the time."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connection, models

M = TypeVar("M", bound=models.Model)


def raw_one(model: type[M], condition: str, *parameters: Any) -> M | None:
    with connection.cursor() as cursor:
        sql = f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {condition}"
        row = cursor.execute(sql, parameters).fetchone()
    return from_row(model, row) if row else None


def raw_get(model: type[M], pk: int) -> M:
    if row := raw_one(model, "id = %s", pk):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


def columns(model: type[M]) -> str:
    """What to select for `from_row`."""
    table = model._meta.db_table
    return ", ".join(f'{table}."{field.column}"' for field in model._meta.concrete_fields)


def from_row(model: type[M], row: Sequence[Any]) -> M:
    values = list(row)
    for place, column, convert in _converters(model):
        values[place] = convert(values[place], column, connection)
    return model.from_db(connection.alias, [], values)


@cache
def _converters(model: Any) -> list[tuple[int, Any, Any]]:
    each = [field.get_col(model._meta.db_table) for field in model._meta.concrete_fields]
    return [
        (place, column, convert)
        for place, column in enumerate(each)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]
