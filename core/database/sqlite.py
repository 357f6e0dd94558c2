"""The `Dialect` of SQLite."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from filelock import FileLock, Timeout

ID_TABLE = "json_each(%s)"
JOINED_IDS = "group_concat(id)"


def id_array(joined: str) -> str:
    return f"[{joined}]"


def epoch_seconds(expression: str) -> str:
    return f"round((julianday({expression}) - 2440587.5) * 86400, 3)"


def byte_length(expression: str) -> str:
    return f"length(CAST({expression} AS BLOB))"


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
