"""What each database's module provides, and the only place that asks which database is in use."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from core.database import postgres, sqlite

T = TypeVar("T")


class Dialect(Protocol):
    # SQL for a table of the ids in a parameter from `id_array`, in a column called value.
    ID_TABLE: str
    # SQL that aggregates the column called id into one text, with commas between.
    JOINED_IDS: str

    def id_array(self, joined: str) -> str:
        """Return the parameter for ID_TABLE, given ids with commas between."""

    def epoch_seconds(self, expression: str) -> str:
        """Return SQL for a timestamp's seconds since 1970."""

    def byte_length(self, expression: str) -> str:
        """Return SQL for a text's length in UTF-8."""

    def insert_rows(self, cursor: Any, into: str, rows: Sequence[Sequence[Any]]) -> None:
        """Insert the rows in the fastest way. `into` is the table and its list of columns."""

    def lock_until_commit(self, target: BaseDatabaseWrapper, name: str, shared: bool) -> None:
        """Wait for the named lock, and hold it until the open transaction ends."""

    def try_lock(self, name: str) -> AbstractContextManager[bool]:
        """Hold the named lock if it is free, and yield whether it was."""

    def back_up(self, path: Path, copy_rows: Callable[[], None]) -> None:
        """Write a consistent snapshot to a SQLite file, by `copy_rows` if nothing is faster."""

    def location(self) -> str:
        """Return where the database is, as a phrase for an error message."""


def choose(*, sqlite: T, postgres: T, target: BaseDatabaseWrapper = connection) -> T:
    """Return the implementation for the target's kind of database."""
    return postgres if target.vendor == "postgresql" else sqlite


def dialect(target: BaseDatabaseWrapper = connection) -> Dialect:
    """Return the module for the target's kind of database."""
    chosen: Dialect = choose(sqlite=sqlite, postgres=postgres, target=target)
    return chosen
