"""The `Dialect` of PostgreSQL."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.db import Error, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

ID_TABLE = "unnest(%s::bigint[]) AS listed(value)"
JOINED_IDS = "string_agg(id::text, ',')"


def id_array(joined: str) -> str:
    return f"{{{joined}}}"


def epoch_seconds(expression: str) -> str:
    return f"date_part('epoch', {expression})"


def byte_length(expression: str) -> str:
    return f"octet_length({expression})"


def insert_rows(cursor: Any, into: str, rows: Sequence[Sequence[Any]]) -> None:
    with cursor.copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def lock_until_commit(target: BaseDatabaseWrapper, name: str, shared: bool) -> None:
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    _call_lock_function(target, function, name)


@contextmanager
def try_lock(name: str) -> Iterator[bool]:
    held = _call_lock_function(connection, "pg_try_advisory_lock", name)
    try:
        yield held
    finally:
        if held:
            with suppress(Error):  # A connection that is lost takes its locks with it.
                _call_lock_function(connection, "pg_advisory_unlock", name)


def back_up(path: Path, copy_rows: Callable[[], None]) -> None:
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        copy_rows()


def location() -> str:
    return "at DATABASE_URL"


def _call_lock_function(target: BaseDatabaseWrapper, function: str, name: str) -> bool:
    key = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
    with target.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key])
        return bool(cursor.fetchone()[0])
