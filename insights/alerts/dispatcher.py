"""Delivers messages to channels, and tries again those that fail."""

import json
import logging
import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.database import is_transient
from insights.alerts import messages, report_schedules, webhooks
from insights.alerts.messages import Message
from insights.alerts.webhooks import Undelivered
from insights.models import Channel, Delivery
from jobs.locks import if_free
from jobs.runner import UNEXPECTED
from search.encoders.spec import ModelError

logger = logging.getLogger(__name__)

RETRY_DELAYS = [timedelta(minutes=minutes) for minutes in [0.25, 1, 5, 30, 120, 360, 1440]]
NO_EMAIL = "The site's operator has not set up e-mail (EMAIL_URL)."
INTERRUPTED = "The server stopped while it was sending this."


def due_channels() -> set[int]:
    reports = report_schedules.due().values_list("channel", flat=True)
    return {*_due().values_list("channel", flat=True), *reports}


def send_due(channel_id: int) -> None:
    """Sends a channel's messages in order, up to the first that fails."""
    due = _due().filter(channel=channel_id).order_by("id")
    with if_free(f"channel-{channel_id}") as held:
        if not held:
            return
        report_schedules.queue_due(channel_id)
        # A follow-up waits for up to an hour, in which its alert may be dismissed.
        due.filter(is_follow_up=True, attempts=0, alert__is_dismissed=True).delete()
        while delivery := due.select_related("channel", "alert", "schedule").first():
            if not _attempt(delivery):
                break


def send_test(channel: Channel) -> str:
    """Sends a test message at once. Returns why that failed, or "" if it was taken."""
    try:
        _send(channel, messages.of_test(channel), f"msg_{secrets.token_hex(12)}")
    except Undelivered as reason:
        return str(reason)
    return ""


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now())


def _attempt(delivery: Delivery) -> bool:
    """Sends one message, and returns whether to go on with the next.

    The retry is scheduled first, so that a message that kills the process uses up its attempts.
    """
    delays = RETRY_DELAYS[delivery.attempts :]
    row = Delivery.objects.filter(pk=delivery.pk)
    is_claimed = row.filter(alert=delivery.alert_id).update(
        attempts=delivery.attempts + 1,
        due_at=timezone.now() + delays[0] if delays else None,
        error=delivery.error if delays else INTERRUPTED,
        size=delivery.alert.size if delivery.alert else 0,
    )
    if not is_claimed:  # It has just been withdrawn, or handed to another alert.
        return True
    try:
        _send(delivery.channel, _compose(delivery), _message_id(delivery))
    except Undelivered as reason:
        row.update(error=str(reason))
        return False
    row.update(due_at=None, error="")
    return True


def _compose(delivery: Delivery) -> Message:
    try:
        return messages.of_delivery(delivery)
    except ModelError as error:
        raise Undelivered(str(error)) from None
    except Exception as error:
        if is_transient(error):
            raise
        logger.exception("%s could not be written.", delivery)
        raise Undelivered(UNEXPECTED) from None


def _send(channel: Channel, message: Message, message_id: str) -> None:
    if channel.kind == Channel.Kind.EMAIL:
        _mail(channel, message, message_id)
        return
    # Some chat services refuse a field that they do not know.
    body: dict[str, Any] = {"text": message.chat}
    if channel.kind == Channel.Kind.WEBHOOK:
        body |= {"type": message.type, "timestamp": message.timestamp.isoformat()}
        body["data"] = message.data
    webhooks.post(channel.address, channel.secret, message_id, json.dumps(body).encode())


def _mail(channel: Channel, message: Message, message_id: str) -> None:
    if not settings.SENDS_EMAIL:
        raise Undelivered(NO_EMAIL)
    headers = {"Message-ID": f"<{message_id}@embedsite>", "Auto-Submitted": "auto-generated"}
    mail = EmailMultiAlternatives(
        message.subject, message.text, to=[channel.address], headers=headers
    )
    if message.html:
        mail.attach_alternative(message.html, "text/html")
    if message.attachment:
        mail.attach(*message.attachment, "text/html")
    try:
        mail.send()
    except (OSError, ValueError) as error:
        raise Undelivered(f"The mail server did not take it ({type(error).__name__}).") from None


def _message_id(delivery: Delivery) -> str:
    """Returns an id that is the same at every attempt, so that a receiver can tell a repeat."""
    return "msg_" + salted_hmac("alert", str(delivery.pk), delivery.channel.secret).hexdigest()[:24]
