"""Installs the tables and triggers behind the indexes, which are outside Django's models."""

from typing import Any

from django.db import connections, transaction

from search.index import counters, words
from search.index.postgres import schema as postgres
from search.index.sqlite import schema as sqlite


def install(using: str, **_: Any) -> None:
    connection = connections[using]
    is_postgres = connection.vendor == "postgresql"
    tables = counters.TABLES | (postgres if is_postgres else sqlite).TABLES
    with transaction.atomic(using), connection.cursor() as cursor:
        present = connection.introspection.table_names(cursor)
        if not {"search_tonecorrection", "feedback_attachment"} <= set(
            present
        ):  # Only partly migrated.
            return
        for name in [name for name in tables if name not in present]:
            for statement in tables[name]:
                cursor.execute(statement)
        for statement in postgres.TRIGGERS if is_postgres else sqlite.TRIGGERS:
            cursor.execute(statement)
        if "search_terms" not in present:
            words.fill(connection)
