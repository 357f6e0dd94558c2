from collections.abc import Iterable
from typing import Any, Self, TypeVar

from django.apps import apps
from django.db import models

J = TypeVar("J", bound="Job")


class State(models.TextChoices):
    DRAFT = "draft"  # Waits for a person.
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = [State.QUEUED, State.RUNNING]


class Stopped(Exception):
    """The job was cancelled or deleted while it ran."""


class JobQuerySet(models.QuerySet[J]):
    def unfinished(self) -> Self:
        return self.filter(state__in=UNFINISHED)


class Job(models.Model):
    """Background work with progress, that can fail or be cancelled."""

    state = models.CharField(max_length=10, choices=State, default=State.DRAFT, db_index=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # Starts since `done` last passed `furthest`. They tell a job that kills its process from a
    # long one that outlives many restarts.
    attempts = models.PositiveSmallIntegerField(default=0, editable=False)
    furthest = models.PositiveBigIntegerField(default=0, editable=False)
    next_try_at = models.DateTimeField(null=True, editable=False)

    workspace_id: int

    objects = JobQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def title(self) -> str:
        """The job's name on the page of background work."""
        return str(self)

    @property
    def can_be_retried(self) -> bool:
        return self.state == State.FAILED

    @classmethod
    def failures(cls) -> models.QuerySet[Any]:
        """The failed jobs that an admin should hear of."""
        return cls._default_manager.filter(state=State.FAILED)

    def move(self, state: State, only_from: Iterable[str], **fields: Any) -> bool:
        """Changes the state and the fields. False if the job is in none of `only_from`."""
        row = type(self)._default_manager.filter(pk=self.pk)
        moved = row.filter(state__in=only_from).update(state=state, **fields)
        if row.exists():
            self.refresh_from_db(fields=["state", *fields])
        return bool(moved)

    def advance(self, **fields: Any) -> None:
        """Saves progress, and raises Stopped if the job has been cancelled."""
        if not self.move(State.RUNNING, [State.RUNNING], **fields):
            raise Stopped

    def cancel(self) -> None:
        self.move(State.CANCELLED, only_from=UNFINISHED)

    def check_running(self) -> None:
        if not type(self)._default_manager.filter(pk=self.pk, state=State.RUNNING).exists():
            raise Stopped


def kinds() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]
