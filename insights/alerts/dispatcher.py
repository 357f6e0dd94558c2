"""Delivers alerts. A message names its subject and links to the records, and quotes none."""

import json
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from feedback.text import masking
from insights.alerts import webhooks
from insights.models import Channel, Delivery
from jobs.locks import if_free

RETRY_DELAYS = [timedelta(minutes=minutes) for minutes in [0.25, 1, 5, 30, 120, 360, 1440]]
NO_EMAIL = "The site's operator has not set up e-mail (EMAIL_URL)."


def due_channels() -> set[int]:
    return set(_due().values_list("channel", flat=True))


def send_due(channel_id: int) -> None:
    """Sends a channel's messages in order, up to the first that fails."""
    due = _due().filter(channel=channel_id).order_by("id")
    with if_free(f"channel-{channel_id}") as held:
        if not held:
            return
        while delivery := due.first():
            if not _attempt(delivery):
                break


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now())


def _attempt(delivery: Delivery) -> bool:
    """Sends one message, schedules a retry if that fails, and returns whether it was sent."""
    error, due_at = "", None
    try:
        if delivery.channel.kind == Channel.Kind.WEBHOOK:
            _post(delivery)
        else:
            _mail(delivery)
    except webhooks.Undelivered as reason:
        error = str(reason)
        if delivery.attempts < len(RETRY_DELAYS):
            due_at = timezone.now() + RETRY_DELAYS[delivery.attempts]
    row = Delivery.objects.filter(pk=delivery.pk)
    row.update(attempts=delivery.attempts + 1, due_at=due_at, error=error)
    return not error


def _post(delivery: Delivery) -> None:
    alert, channel = delivery.alert, delivery.channel
    link = channel.site + alert.get_absolute_url()
    body = {
        "type": alert.kind,
        "timestamp": alert.created_at.isoformat(),
        "data": {
            "id": alert.pk,
            "workspace": alert.workspace.slug,
            "subject": masking.mask_all(alert.subject),
            "summary": alert.summary,
            "size": alert.size,
            "url": link,
        },
    }
    webhooks.post(channel.address, channel.secret, _message_id(delivery), json.dumps(body).encode())


def _mail(delivery: Delivery) -> None:
    if not settings.SENDS_EMAIL:
        raise webhooks.Undelivered(NO_EMAIL)
    alert, channel = delivery.alert, delivery.channel
    title = masking.mask_all(str(alert))
    message = EmailMessage(
        " ".join(f"[{alert.workspace}] {title}".split()),
        f"{title}\n{alert.summary}\n\nRead them: {channel.site}{alert.get_absolute_url()}\n",
        to=[channel.address],
        headers={"Message-ID": f"<{_message_id(delivery)}@embedsite>"},
    )
    try:
        message.send()
    except (OSError, ValueError) as error:
        reason = f"The mail server did not take it ({type(error).__name__})."
        raise webhooks.Undelivered(reason) from None


def _message_id(delivery: Delivery) -> str:
    """Returns an id that is the same at every attempt, so that a receiver can tell a repeat."""
    return "msg_" + salted_hmac("alert", str(delivery.pk), delivery.channel.secret).hexdigest()[:24]
