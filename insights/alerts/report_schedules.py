"""Queues the report for a channel, once for each day or week."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.database import writing
from core.errors import Refused
from insights.alerts import outbox
from insights.models import Channel
from insights.models.alerts import ReportSchedule

MAX_FOR_A_CHANNEL = 20


def add_schedule(channel: Channel, **fields: Any) -> ReportSchedule:
    """Has the channel sent a report, from the next time that one is due."""
    schedule = ReportSchedule(workspace=channel.workspace, channel=channel, **fields)
    with writing(channel.workspace_id):
        others = [(str(each), each.parameters) for each in channel.report_schedules.all()]
        if (str(schedule), schedule.parameters) in others:
            raise Refused("This report is sent there at that time already.")
        if len(others) >= MAX_FOR_A_CHANNEL:
            raise Refused(f"An address can be sent {MAX_FOR_A_CHANNEL} reports.")
        schedule.next_day = _latest_day(schedule) + timedelta(schedule.days)
        schedule.due_at = _time_on(schedule, schedule.next_day)
        schedule.save()
    return schedule


def due() -> QuerySet[ReportSchedule]:
    return ReportSchedule.objects.filter(due_at__lte=timezone.now())


def queue_due(channel_id: int) -> None:
    """Queues each of the channel's reports whose time has come. Of missed ones, only the last."""
    for schedule in due().filter(channel=channel_id):
        day = max(_latest_day(schedule), schedule.next_day)
        following = day + timedelta(schedule.days)
        row = ReportSchedule.objects.filter(pk=schedule.pk, next_day=schedule.next_day)
        with transaction.atomic():
            if row.update(next_day=following, due_at=_time_on(schedule, following)):
                _queue(schedule, day)


def send_now(schedule: ReportSchedule) -> None:
    """Queues the report of the last full period. The next is still sent at its time."""
    with writing(schedule.workspace_id):
        _queue(schedule, _sending_day(schedule, timezone.localdate()))


def _queue(schedule: ReportSchedule, day: date) -> None:
    # It takes the place of any that has yet to arrive.
    schedule.deliveries.all().delete()
    outbox.queue(schedule.channel, timezone.now(), schedule=schedule, last_day=day - timedelta(1))


def _latest_day(schedule: ReportSchedule) -> date:
    """Returns the last day on which the schedule's time has come."""
    day = _sending_day(schedule, timezone.localdate())
    return day if _time_on(schedule, day) <= timezone.now() else day - timedelta(schedule.days)


def _sending_day(schedule: ReportSchedule, today: date) -> date:
    """Returns today or, for a weekly report, its last weekday up to today."""
    return today - timedelta((today.weekday() - schedule.weekday) % schedule.days)


def _time_on(schedule: ReportSchedule, day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time(schedule.hour)))
