"""Keeps the index's tables and triggers, which are outside Django's models, as the code has them.

A trigger is replaced when its SQL changes, and dropped when it leaves the code. A table or an
index is only ever created, so changing one takes a migration that drops it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from core.database import dialect
from feedback.extracts.extract import BLOCK_BITS, EXTRACTS
from search.index import counters, words
from search.index.backends import Schema, backend

# Until these exist, the database lacks columns that the triggers and the word index read.
REQUIRED_TABLES = {"search_tonecorrection", "feedback_savedblock"}
# Earlier versions installed these without marking them. No name needs adding here.
UNMARKED_TRIGGERS = {
    "edit_counted",
    "queue_changed",
    "queue_grew",
    "queue_shrank",
    "removal_logged",
    "space_grew",
    "space_shrank",
    "terms_removed",
}


def install(using: str, **_: Any) -> None:
    """Create what is missing and replace what has changed, in one transaction.

    If there is nothing to do, it only reads the catalogue twice, and takes no lock.
    """
    connection = connections[using]
    schema = backend(connection).schema
    relations = counters.TABLES | schema.RELATIONS
    with connection.cursor() as cursor:
        present = schema.relation_names(cursor)
        if not present >= REQUIRED_TABLES:
            return
        stamped = sorted(present & {extract.table for extract in EXTRACTS})
        is_complete = present >= relations.keys()
        if is_complete and _own_triggers(schema, cursor) == schema.triggers(stamped):
            return
    with _changing(connection) as cursor:
        # Everything is read again, because another process may have held the lock first.
        present = schema.relation_names(cursor)
        for name, statements in relations.items():
            if name not in present:
                for statement in statements:
                    cursor.execute(statement)
        _update_triggers(schema, cursor, stamped)
        if "search_terms" not in present:
            words.fill(connection)


def on_pre_migrate(using: str, plan: Sequence[object], **_: Any) -> None:
    """Drop the triggers before migrations run. `install` puts them back and repairs the counts.

    SQLite loses a table's triggers when Django rebuilds it, and on either database a trigger
    can fail a migration that changes a table or column that it names.
    """
    if not plan:
        return
    connection = connections[using]
    schema = backend(connection).schema
    with _changing(connection) as cursor:
        for name in _own_triggers(schema, cursor):
            schema.drop_trigger(cursor, name)


@contextmanager
def _changing(connection: BaseDatabaseWrapper) -> Iterator[CursorWrapper]:
    """Open a transaction in which no other process changes the index's schema."""
    with transaction.atomic(connection.alias), connection.cursor() as cursor:
        dialect(connection).lock_until_commit(connection, "index-schema", shared=False)
        yield cursor


def _own_triggers(schema: Schema, cursor: CursorWrapper) -> dict[str, str | None]:
    """Return the installed triggers, without any that an operator has added."""
    ours = UNMARKED_TRIGGERS | schema.triggers([extract.table for extract in EXTRACTS]).keys()
    return {
        name: sql
        for name, sql in schema.installed_triggers(cursor).items()
        if sql is not None or name in ours
    }


def _update_triggers(schema: Schema, cursor: CursorWrapper, stamped: list[str]) -> None:
    installed, wanted = _own_triggers(schema, cursor), schema.triggers(stamped)
    if installed == wanted:
        return
    for name, sql in installed.items():
        if name not in wanted or sql != wanted[name]:
            schema.drop_trigger(cursor, name)
    for name, sql in wanted.items():
        if sql != installed.get(name):
            schema.create_trigger(cursor, name, sql)
    for statement in counters.REPAIRS + schema.REPAIRS + _restamping(schema, stamped):
        cursor.execute(statement)


def restamp(connection: BaseDatabaseWrapper) -> None:
    """Stamp every block, after rows have been copied in with no regard for their order."""
    tables = sorted({extract.table for extract in EXTRACTS})
    with connection.cursor() as cursor:
        for statement in _restamping(backend(connection).schema, tables):
            cursor.execute(statement)


def _restamping(schema: Schema, tables: list[str]) -> list[str]:
    """Return the statements that make every process read its extracts again."""
    blocks = f"SELECT DISTINCT workspace_id, id >> {BLOCK_BITS} AS block FROM feedback_feedback"
    return [
        "DELETE FROM feedback_savedblock",
        "DELETE FROM feedback_stamp",
        *(
            f"""{counters.STAMP} SELECT workspace_id, '{table}', block, {schema.RANDOM}
            FROM ({blocks}) AS blocks WHERE true {counters.RESTAMP}"""
            for table in tables
        ),
    ]
