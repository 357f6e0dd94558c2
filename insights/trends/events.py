"""Stores dated events, and finds those that belong on a chart."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet

from core.database import writing
from core.errors import Refused
from insights.models import Topic
from insights.models.events import Event
from search.query.selection import Selection
from workspaces.models import Workspace

MAX_EVENTS = 1_000


def add(workspace: Workspace, fields: Mapping[str, Any]) -> Event:
    """Adds an event with a `date`, a `name` and perhaps a `topic`."""
    with writing(workspace.pk):
        if workspace.events.count() >= MAX_EVENTS:
            raise Refused(f"A workspace can have {MAX_EVENTS:,} events. Delete an old one first.")
        return workspace.events.create(**fields)


def change(event: Event, fields: Mapping[str, Any]) -> None:
    Event.objects.filter(pk=event.pk).update(**fields)


def topics_of(selection: Selection) -> QuerySet[Topic]:
    """Returns the topics that a selection is narrowed to, directly or through their themes."""
    groups = selection.options.filters.groups
    topics, themes = (groups.get(name, "0").split(",") for name in ["topic", "theme"])
    return selection.workspace.topics.filter(
        Q(pk__in=topics) | Q(theme__in=themes) | Q(theme__merged_into__in=themes)
    )


def concerning(selection: Selection) -> QuerySet[Event]:
    """Returns the events of the whole workspace and of the selection's topics, oldest first."""
    found = selection.workspace.events.filter(Q(topic=None) | Q(topic__in=topics_of(selection)))
    return found.order_by("date", "id")
