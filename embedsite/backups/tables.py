"""Copies every row from one database to another, of the same kind or not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, models

from core import sql
from embedsite import databases

ARCHIVED = "archived"
# These only serve the site that is running.
LEFT_OUT = {"sessions.Session", "feedback.Stamp", "feedback.SavedBlock"}
BATCH_SIZE = 500


@contextmanager
def open_archive(path: Path) -> Iterator[str]:
    """Connect to a SQLite file, migrate it to this version, and yield its alias."""
    both = {"default": {}, ARCHIVED: databases.sqlite(path)}
    connections.settings[ARCHIVED] = connections.configure_settings(both)[ARCHIVED]
    try:
        call_command("migrate", database=ARCHIVED, interactive=False, verbosity=0)
        yield ARCHIVED
    finally:
        connections[ARCHIVED].close()
        del connections[ARCHIVED], connections.settings[ARCHIVED]


def size(alias: str) -> int:
    """Return the number of rows that `copy` would read."""
    return sum(model._base_manager.using(alias).count() for model in _models())


def copy(source: str, target: str, on_rows: Callable[[int], object]) -> None:
    """Replace the target's rows with the source's.

    Call it in a transaction of the target's, which checks references only as it ends.
    """
    connection = connections[target]

    def prepare(field: "models.Field[Any, Any]", value: Any) -> Any:
        return value if isinstance(value, bytes) else field.get_db_prep_save(value, connection)

    for model in _models():
        table, fields = model._meta.db_table, model._meta.concrete_fields
        with connection.cursor() as cursor:  # Migrating has filled a few tables.
            cursor.execute(f"DELETE FROM {table}")
        stored = model._base_manager.using(source).order_by("pk")
        rows = stored.values_list(*(field.attname for field in fields)).iterator(BATCH_SIZE)
        while chunk := list(islice(rows, BATCH_SIZE)):
            prepared = [list(map(prepare, fields, row)) for row in chunk]
            sql.insert(connection, table, [str(field.column) for field in fields], prepared)
            on_rows(len(chunk))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), _models()):
            cursor.execute(statement)


def _models() -> list[type[models.Model]]:
    every = apps.get_models(include_auto_created=True)
    return [model for model in every if model._meta.label not in LEFT_OUT]
