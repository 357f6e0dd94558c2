"""Attachments that have not been read, on the page of background work."""

from collections.abc import Iterator

from django.conf import settings
from django.db.models import Count, Max, QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse

from feedback.attachments import texts
from feedback.models import Attachment
from jobs.overview import Entry, Source, Status
from media import extraction
from workspaces.models import Workspace

State = Attachment.State
NOT_INSTALLED = "The site's operator has not installed the media extra, which reads them."


class Unread(Source):
    def entries(self, workspaces: QuerySet[Workspace]) -> Iterator[Entry]:
        unread = Attachment.objects.filter(
            workspace__in=workspaces, state__in=[State.WAITING, State.FAILED]
        )
        groups = unread.order_by().values("workspace", "state")
        for row in groups.annotate(count=Count("id"), reason=Max("error")):
            workspace = Workspace.objects.get(pk=row["workspace"])
            files = f"{row['count']:,} attachment{pluralize(row['count'])}"
            if row["state"] == State.FAILED:
                url = reverse("failures", args=[workspace.slug])
                title = f"{files} that could not be read"
                yield Entry(workspace, workspace.pk, Status.FAILED, title, url, can_retry=True)
            else:
                status = Status.RUNNING if extraction.is_reading(workspace.pk) else Status.WAITING
                note = row["reason"] if settings.READS_ATTACHMENTS else NOT_INSTALLED
                yield Entry(workspace, workspace.pk, status, f"Reading {files}", note=note)

    def retry(self, workspace: Workspace, pk: int) -> None:
        for attachment in workspace.attachments.filter(state=State.FAILED):
            texts.read_again(attachment)
