"""Everything that the worker is doing, has yet to do or has failed at, for its admins."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from jobs import runner
from jobs.models import Job, State, kinds
from workspaces.models import Workspace

FAILURES_SHOWN_FOR = timedelta(days=30)
MOST_OF_A_KIND = 100


class Status(StrEnum):
    FAILED = "Failed"
    RUNNING = "Running"
    WAITING = "Waiting"


@dataclass
class Entry:
    """One line of the page. `pk` is what its source's `retry` takes."""

    workspace: Workspace
    pk: int
    status: Status
    title: str
    url: str = ""
    note: str = ""
    done: int = 0
    total: int = 0
    created_at: datetime | None = None
    next_try_at: datetime | None = None
    can_retry: bool = False


class Source(ABC):
    """One kind of background work. An app adds one to SOURCES for work that is not a Job."""

    @abstractmethod
    def entries(self, workspaces: QuerySet[Workspace]) -> Iterator[Entry]: ...

    @abstractmethod
    def retry(self, workspace: Workspace, pk: int) -> None: ...


SOURCES: dict[str, Source] = {}


class JobSource(Source):
    def __init__(self, kind: type[Job]) -> None:
        self.kind: Any = kind

    def entries(self, workspaces: QuerySet[Workspace]) -> Iterator[Entry]:
        unfinished = self.kind.objects.unfinished().order_by("id")
        failed = self.kind.failures().filter(created_at__gt=timezone.now() - FAILURES_SHOWN_FOR)
        for jobs in [unfinished, failed.order_by("-id")]:
            own = jobs.filter(workspace__in=workspaces).select_related("workspace")
            yield from map(_entry, own[:MOST_OF_A_KIND])

    def retry(self, workspace: Workspace, pk: int) -> None:
        runner.retry(get_object_or_404(self.kind, workspace=workspace, pk=pk))


def sources() -> dict[str, Source]:
    return {str(kind._meta.model_name): JobSource(kind) for kind in kinds()} | SOURCES


def by_status(workspaces: QuerySet[Workspace]) -> dict[Status, list[tuple[str, Entry]]]:
    """Groups the workspaces' entries by status, each with the name of its source."""
    found: dict[Status, list[tuple[str, Entry]]] = {status: [] for status in Status}
    for name, source in sources().items():
        for entry in source.entries(workspaces):
            found[entry.status].append((name, entry))
    return found


def _entry(job: Any) -> Entry:
    status, note = Status.WAITING, ""
    if job.state == State.FAILED:
        status, note = Status.FAILED, job.error
    elif runner.is_running(job):
        status = Status.RUNNING
    elif job.state == State.RUNNING or job.next_try_at:
        note = "Its process ended before it was done. It will be started again."
    if status != Status.FAILED and job.attempts > 1:
        note += f" Attempts so far: {job.attempts} of {runner.MAX_ATTEMPTS}."
    return Entry(
        job.workspace,
        job.pk,
        status,
        job.title,
        url=job.get_absolute_url(),
        note=note.strip(),
        done=job.done,
        total=job.total,
        created_at=job.created_at,
        next_try_at=job.next_try_at,
        can_retry=job.can_be_retried,
    )
