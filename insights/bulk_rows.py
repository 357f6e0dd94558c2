"""Reads and replaces rows for many records at once."""

from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet, TextField
from django.db.models.functions import Concat, Left

from core import ids, sql
from core.arrays import Ids
from core.database import writing
from workspaces.models import Workspace


def replace(
    workspace: Workspace, old: QuerySet[Any], columns: list[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Deletes `old` and inserts the rows, each of which starts with a record's id.

    A record that has been deleted meanwhile is skipped.
    """
    model: type[Model] = old.model
    with writing(workspace.pk):
        old.delete()
        wanted = workspace.feedback.filter(pk__in=ids.subquery(row[0] for row in rows))
        alive = set(ids.from_queryset(wanted).tolist())
        kept = [row for row in rows if row[0] in alive]
        sql.insert(connection, model._meta.db_table, ["feedback_id", *columns], kept)


def text_openings(workspace: Workspace, records: Ids | list[int]) -> dict[int, str]:
    """Returns the start of each record's text by id, which is all that analysis reads."""
    found = workspace.feedback.filter(pk__in=ids.subquery(records))
    return dict(
        found.values_list(
            "id", Left(Concat("text", "attached_text", output_field=TextField()), 600)
        )
    )
