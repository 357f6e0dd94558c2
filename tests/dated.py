"""Dated records that are stored directly, for tests of figures that need no model."""

from datetime import UTC, datetime

from django.http import QueryDict

from insights.models import Mention
from insights.serializers import SelectionSerializer
from tests.helpers import store


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def fill(workspace, moments, **cycles):
    """Stores a record for each moment. Each other field takes its values in turn."""
    records = [
        {"text": f"Note {n}", "submitted_at": moment}
        | {name: values[n % len(values)] for name, values in cycles.items()}
        for n, moment in enumerate(moments)
    ]
    return store(workspace, *records)


def selected(workspace, query=""):
    return SelectionSerializer.from_query(QueryDict(query)).selection(workspace)


def counted(workspace, link):
    """Counts the records that a link to the search page opens."""
    return selected(workspace, link.partition("?")[2]).records().count()


def put_in(workspace, records, **fields):
    """Makes a theme of these records."""
    theme = workspace.themes.create(found_label="Cold food", **fields)
    Mention.objects.bulk_create(
        Mention(theme=theme, feedback=record, start=0, end=4, fit=1) for record in records
    )
    return theme
