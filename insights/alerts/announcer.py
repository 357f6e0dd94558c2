"""Raises an alert. Old feedback raises none, however lately it was imported."""

from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from feedback.models import Feedback
from insights.models import Alert, Delivery
from jobs import worker
from workspaces.models import Workspace

FRESH = timedelta(days=3)
MOST_LINKED = 10_000


def just_in(records: QuerySet[Feedback]) -> QuerySet[Feedback]:
    """One with no date counts as new, unless it came from a file."""
    undated = Q(submitted_at=None, imported_by=None)
    return records.filter(Q(submitted_at__gt=timezone.now() - FRESH) | undated)


def are_current(records: QuerySet[Feedback]) -> bool:
    return records.filter(submitted_at__gt=timezone.now() - FRESH).exists()


def announce(
    workspace: Workspace, kind: Alert.Kind, records: QuerySet[Feedback], **about: Any
) -> None:
    """Call it in the transaction that decides that the event is new."""
    alert = workspace.alerts.create(kind=kind, size=records.count(), **about)
    alert.records.add(*records.values_list("id", flat=True)[:MOST_LINKED])
    Delivery.objects.bulk_create(
        Delivery(alert=alert, channel=channel, due_at=timezone.now())
        for channel in workspace.channels.all()
        if kind in channel.events
    )
    worker.wake("insights.tasks.send_alerts")
