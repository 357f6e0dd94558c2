"""Installs the tables and triggers behind the indexes, which are outside Django's models."""

from typing import Any

from django.db import connections, transaction

from search.index import counters, words
from search.index.backends import backend


def install(using: str, **_: Any) -> None:
    connection = connections[using]
    schema = backend(connection).schema
    tables = counters.TABLES | schema.TABLES
    with transaction.atomic(using), connection.cursor() as cursor:
        present = connection.introspection.table_names(cursor)
        if not {"search_tonecorrection", "feedback_attachment"} <= set(
            present
        ):  # Only partly migrated.
            return
        for name in [name for name in tables if name not in present]:
            for statement in tables[name]:
                cursor.execute(statement)
        for statement in schema.TRIGGERS:
            cursor.execute(statement)
        if "search_terms" not in present:
            words.fill(connection)
