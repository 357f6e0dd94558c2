"""Raises alerts. Old feedback raises none, however lately it was imported."""

from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from feedback.models import Feedback
from insights import tasks
from insights.models import Alert, Delivery, Tag, Topic
from jobs import dispatch
from workspaces.models import Workspace

RECENT = timedelta(days=3)
MAX_LINKED_RECORDS = 10_000


def recent(records: QuerySet[Feedback]) -> QuerySet[Feedback]:
    """Narrows the records to those of the last few days.

    One with no date counts as recent, unless it came from a file.
    """
    undated = Q(submitted_at=None, imported_by=None)
    return records.filter(Q(submitted_at__gt=timezone.now() - RECENT) | undated)


def any_recent(records: QuerySet[Feedback]) -> bool:
    return records.filter(submitted_at__gt=timezone.now() - RECENT).exists()


def announce_matches(topic: Topic, new: list[int]) -> None:
    """Raises an alert for those of the new records that the topic has just tagged."""
    matches = recent(topic.workspace.feedback.filter(pk__in=new, created_at__gt=topic.created_at))
    matches = matches.filter(tags__topic=topic, tags__likelihood__gte=Tag.MATCH)
    if topic.alerts_on_match and matches.exists():
        announce(topic.workspace, Alert.Kind.MATCH, matches, topic=topic)


def announce(
    workspace: Workspace, kind: Alert.Kind, records: QuerySet[Feedback], **about: Any
) -> None:
    """Stores an alert and queues its messages, in the transaction that finds the event new."""
    alert = workspace.alerts.create(kind=kind, size=records.count(), **about)
    alert.records.add(*records.values_list("id", flat=True)[:MAX_LINKED_RECORDS])
    for channel in workspace.channels.all():
        if kind in channel.events:
            Delivery.objects.create(alert=alert, channel=channel, due_at=timezone.now())
            dispatch.enqueue(tasks.send_alerts, channel.pk)
