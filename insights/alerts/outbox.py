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


def queue_first(alert: Alert, kinds: set[str], waits: bool) -> None:
    """Queues a message for each channel that asks for such kinds and has yet to hear of it."""
    told = set(alert.deliveries.values_list("channel", flat=True))
    for channel in subscriptions.subscribers(alert.workspace, kinds):
        if channel.pk not in told:
            kind = min(kinds.intersection(channel.events))
            queue(channel, timezone.now() + WAIT_FOR_TRENDS * waits, alert=alert, kind=kind)


def queue_follow_ups(alert: Alert, kinds: set[str], has_risen: bool) -> None:
    """Tells channels again of an alert that has grown several times over.

    So too if it `has_risen` from matches that were told of long ago to a surge.
    """
    now = timezone.now()
    deliveries = alert.deliveries.select_related("channel").order_by("id")
    for last in {each.channel_id: each for each in deliveries}.values():
        due_at, asked = last.created_at + FOLLOW_UP_AFTER, kinds.intersection(last.channel.events)
        is_worth = is_news(last.size, alert.size - last.size) or (has_risen and due_at < now)
        if asked and is_worth and not last.due_at:
            queue(last.channel, max(due_at, now), alert=alert, kind=min(asked), is_follow_up=True)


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
