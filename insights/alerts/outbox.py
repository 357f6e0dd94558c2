"""Queues an alert's messages: one for each channel, and seldom a follow-up."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from insights import tasks
from insights.alerts import subscriptions
from insights.models import Alert, Channel, Delivery
from jobs import dispatch
from workspaces.models import Workspace

# The longest that a message of matches waits to see whether they are a surge.
WAIT_FOR_TRENDS = timedelta(seconds=40)
# A follow-up needs so many times the records that were told of, and at least so many more.
FOLLOW_UP_GROWTH, FOLLOW_UP_RECORDS = 4, 20
FOLLOW_UP_AFTER = timedelta(hours=1)


def queue_alert(alert: Alert, kinds: set[str], has_risen: bool, waits: bool) -> None:
    """Queues a message for each channel that asks for such kinds and has yet to hear of it.

    `has_risen` says that an alert of matches has just turned out to be a surge.
    """
    now = timezone.now()
    latest = {each.channel_id: each for each in alert.deliveries.order_by("id")}
    for channel in subscriptions.subscribers(alert.workspace, kinds):
        kind = min(kinds.intersection(channel.events))
        if not (last := latest.get(channel.pk)):
            queue(channel, now + WAIT_FOR_TRENDS * waits, alert=alert, kind=kind)
        elif not last.due_at and not alert.is_dismissed:
            due_at = last.created_at + FOLLOW_UP_AFTER
            if is_news(last.size, alert.size - last.size) or (has_risen and due_at < now):
                queue(channel, max(due_at, now), alert=alert, kind=kind, is_follow_up=True)


def queue(channel: Channel, due_at: datetime, **content: Any) -> None:
    Delivery.objects.create(channel=channel, due_at=due_at, created_at=due_at, **content)
    dispatch.enqueue(tasks.send_alerts, channel.pk)


def release(workspace: Workspace) -> None:
    """Lets go the messages that have waited for a look at trends."""
    now = timezone.now()
    waiting = Delivery.objects.filter(
        alert__workspace=workspace, attempts=0, is_follow_up=False, due_at__gt=now
    )
    for pk in set(waiting.values_list("channel", flat=True)):
        dispatch.enqueue(tasks.send_alerts, pk)
    waiting.update(due_at=now)


def is_news(told: int, more: int) -> bool:
    """Tells whether so many more records are worth another message."""
    return more >= FOLLOW_UP_RECORDS and told + more >= FOLLOW_UP_GROWTH * told


def has_left(alert: Alert) -> bool:
    """Tells whether a message of the alert may have reached anyone."""
    return alert.deliveries.filter(attempts__gt=0).exists()


def hand_over(old: Alert, new: Alert) -> None:
    """Has the channels that were about to hear of one alert hear of another, once."""
    old.deliveries.exclude(channel__in=new.deliveries.values("channel")).update(alert=new)


def drop_follow_ups(alert: Alert) -> None:
    alert.deliveries.filter(is_follow_up=True, attempts=0).delete()
