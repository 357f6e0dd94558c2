"""The `Dialect` of SQLite."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL
from filelock import FileLock, Timeout

from core.database.text_lists import delimited

ID_TABLE = "json_each(%s)"
JOINED_IDS = "group_concat(id)"


def id_array(joined: str) -> str:
    return f"[{joined}]"


def epoch_seconds(expression: str) -> str:
    return f"round((julianday({expression}) - 2440587.5) * 86400, 3)"


def byte_length(expression: str) -> str:
    return f"length(CAST({expression} AS BLOB))"


def json_may_have_key(column: str, key: str) -> Q:
    return Q(RawSQL(f"instr({column}, %s) > 0", [f"{json.dumps(key)}: "], BooleanField()))


def json_has_value(column: str, key: str, text: str, scalar: float | None) -> Q:
    equals, values = "{0}.type = 'text' AND {0}.atom = %s", [text]
    # Rows whose JSON lacks this substring are rejected without being parsed.
    substring = json.dumps(text)[1:-1]
    if isinstance(scalar, bool):
        equals += f" OR {{0}}.type = '{json.dumps(scalar)}'"
    elif scalar is not None:
        equals += " OR {0}.type IN ('integer', 'real') AND {0}.atom = json_extract(%s, '$')"
        values.append(text)
        if abs(scalar) < 2**53:  # Larger ones are rounded, and only their digits tell them apart.
            substring = json.dumps(key)
    in_array, in_field = equals.format("item"), equals.format("field")
    parameters = [substring, key, *values, *values]
    if ";" not in text:
        in_field += f" OR field.type = 'text' AND instr({delimited('field.atom')}, %s)"
        parameters.append(f";{text};")
    # json_each gives the key as a value, so it may hold any character.
    sql = f"""instr({column}, %s) AND EXISTS (SELECT 1 FROM json_each({column}) AS field,
        json_each(CASE field.type WHEN 'array' THEN field.value ELSE '[0]' END) AS item
        WHERE field.key = %s
        AND CASE field.type WHEN 'array' THEN ({in_array}) ELSE ({in_field}) END)"""
    return Q(RawSQL(sql, parameters, BooleanField()))


def insert_rows(cursor: Any, into: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        placeholders = ", ".join("%s" for _ in rows[0])
        cursor.executemany(f"INSERT INTO {into} VALUES ({placeholders})", rows)


def lock_until_commit(target: BaseDatabaseWrapper, name: str, shared: bool) -> None:
    """Do nothing, because an IMMEDIATE transaction already excludes every other writer."""


@contextmanager
def try_lock(name: str) -> Iterator[bool]:
    lock = FileLock(settings.DATA_DIR / "locks" / name)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def back_up(path: Path, copy_rows: Callable[[], None]) -> None:
    connection.ensure_connection()
    with closing(sqlite3.connect(path)) as copy, connection.wrap_database_errors:
        connection.connection.backup(copy)


def location() -> str:
    return f"in {settings.DATA_DIR}"
