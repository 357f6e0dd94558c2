"""Alerts and reports that have not been delivered, on the page of background work."""

from collections.abc import Iterator

from django.db.models import Count, Max, Min, QuerySet
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from insights import tasks
from insights.models import Channel, Delivery
from jobs import dispatch
from jobs.overview import FAILURES_SHOWN_FOR, Entry, Source, Status
from workspaces.models import Workspace


class Undelivered(Source):
    """One entry for each channel that has refused messages."""

    def entries(self, workspaces: QuerySet[Workspace]) -> Iterator[Entry]:
        by_channel = _failed().filter(channel__workspace__in=workspaces).values("channel")
        counted = by_channel.annotate(alerts=Count("alert"), reports=Count("schedule"))
        for row in counted.annotate(last=Max("id"), due=Min("due_at")):
            last = Delivery.objects.select_related("channel__workspace").get(pk=row["last"])
            channel, sizes = last.channel, {"alert": row["alerts"], "report": row["reports"]}
            what = " and ".join(f"{n:,} {name}{pluralize(n)}" for name, n in sizes.items() if n)
            way = channel.address if channel.kind == Channel.Kind.EMAIL else "a webhook"
            yield Entry(
                channel.workspace,
                channel.pk,
                Status.FAILED,
                f"Sending {what} to {way}",
                url=reverse("channels", args=[channel.workspace.slug]),
                note=last.error,
                next_try_at=row["due"],
                can_retry=True,
            )

    def retry(self, workspace: Workspace, pk: int) -> None:
        channel = get_object_or_404(workspace.channels, pk=pk)
        _failed().filter(channel=channel).update(due_at=timezone.now(), attempts=1, error="")
        dispatch.enqueue(tasks.send_alerts, channel.pk)


def _failed() -> QuerySet[Delivery]:
    recent = Delivery.objects.filter(created_at__gt=timezone.now() - FAILURES_SHOWN_FOR)
    return recent.exclude(error="")
