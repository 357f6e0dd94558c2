"""Queues and runs jobs of every kind, counting their attempts."""

import logging
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from datetime import timedelta
from typing import Any, TypeVar

from django.db import Error
from django.db.models import F
from django.dispatch import receiver
from django.utils import timezone

from core.database import is_transient
from core.errors import Refused
from jobs import dispatch
from jobs.celery_task import JobFailed
from jobs.dispatch import AnyTask
from jobs.locks import if_free, is_held
from jobs.models import Job, State, Stopped
from jobs.signals import worker_stopping

logger = logging.getLogger(__name__)

J = TypeVar("J", bound=Job)
T = TypeVar("T", bound=AnyTask)

# The pause before the next try of an interrupted job, by its attempts that got no further.
PAUSE_SECONDS = [0, 0, 5, 30]
MAX_ATTEMPTS = len(PAUSE_SECONDS)
SUSPECT_FROM = 2
UNEXPECTED = "This stopped on an unexpected error. The server's log has the details."
KEEPS_STOPPING = (
    f"This was started {MAX_ATTEMPTS} times, and each time its process ended before it got any "
    "further. The machine may have run out of memory."
)

_tasks: dict[type[Job], AnyTask] = {}
_running: set[Job] = set()
# Jobs that are still marked as running only because the database was away when they stopped.
_postponed: set[Job] = set()


def runs(kind: type[Job]) -> Callable[[T], T]:
    """Registers the task that runs jobs of a kind. It takes a job's id."""

    def register(task: T) -> T:
        _tasks[kind] = task
        return task

    return register


def lock_name(kind: type[Job], workspace_id: int) -> str:
    """The lock by which a workspace runs one job of a kind at a time."""
    return f"{kind._meta.model_name}-{workspace_id}"


def submit(job: J) -> J:
    """Saves a new job and queues it."""
    job.state = State.QUEUED
    job.save()
    enqueue(job)
    return job


def requeue(job: Job, only_from: Iterable[str], **fields: Any) -> bool:
    """Queues a stored job with a clean slate. False if it is in none of `only_from`."""
    fresh = {"error": "", "attempts": 0, "furthest": 0, "next_try_at": None}
    if moved := job.move(State.QUEUED, only_from, **fresh | fields):
        enqueue(job)
    return moved


def retry(job: Job) -> None:
    if not job.can_be_retried or not requeue(job, [State.FAILED]):
        raise Refused(
            "This cannot be retried: it has not failed, a later run has replaced it, "
            "or its file is no longer kept."
        )


def enqueue(job: Job) -> None:
    dispatch.enqueue(_tasks[type(job)], job.pk)


def due() -> Iterator[Job]:
    """The next job of each kind in each workspace, if it is time and nobody is running it."""
    for kind in _tasks:
        first: dict[int, Job] = {}
        for job in _unfinished(kind).only("workspace", "state", "next_try_at"):
            first.setdefault(job.workspace_id, job)
        for job in first.values():
            if _is_time(job) and not is_running(job):
                yield job


def is_running(job: Job) -> bool:
    """Whether a process is at work on the job. One that was killed leaves it marked as running."""
    return job.state == State.RUNNING and is_held(lock_name(type(job), job.workspace_id))


def run_if_due(kind: type[J], job_id: int, run: Callable[[J], object]) -> None:
    """The body of a job's task: takes the lock, calls `run`, and queues the next job."""
    if not (named := _unfinished(kind).filter(pk=job_id).only("workspace").first()):
        return
    line = _unfinished(kind).filter(workspace=named.workspace_id)
    with if_free(lock_name(kind, named.workspace_id)) as held:
        job = line.first() if held else None
        if not job or job.pk != job_id or not _is_time(job):
            return
        run(job)
    if (following := line.only("id").first()) and following.pk != job_id:
        enqueue(following)
    if kind.failures().filter(pk=job_id).exists():
        raise JobFailed


def attempt(job: Job, work: Callable[[], object], *explained: type[Exception]) -> None:
    """Does a job's work and records how it ended. The caller holds the job's lock.

    The message of an `explained` error is shown as the reason of the failure. A database that is
    away or a full disk fails no job: the error is raised, and the job waits.
    """
    if job.state == State.RUNNING and not _recover(job):
        return
    if job.attempts < SUSPECT_FROM:
        _attempt(job, work, explained)
        return
    # Jobs that died together go on one at a time, so that only the culprit uses up its attempts.
    with if_free("suspect-job") as held:
        if held:
            _attempt(job, work, explained)


@receiver(worker_stopping)
def postpone_running(**_: Any) -> None:
    """Queues this process's jobs again, since a clean stop is no fault of theirs."""
    for job in list(_running):
        _postpone(copy(job))


def _attempt(job: Job, work: Callable[[], object], explained: tuple[type[Exception], ...]) -> None:
    if not job.move(State.RUNNING, [State.QUEUED], attempts=F("attempts") + 1, next_try_at=None):
        return
    _running.add(job)
    try:
        work()
        job.move(State.DONE, [State.RUNNING], done=F("total"))
    except Stopped:
        pass
    except explained as error:
        job.move(State.FAILED, [State.RUNNING], error=str(error))
    except Exception as error:
        if is_transient(error):
            _postpone(job)
            raise
        if job.move(State.FAILED, [State.RUNNING], error=UNEXPECTED):
            logger.exception("%s %s failed.", type(job).__name__, job.pk)
    finally:
        _running.discard(job)


def _recover(job: Job) -> bool:
    """Queues or fails a job whose process ended under it. True if it may start at once."""
    attempts = job.attempts
    if job.done > job.furthest:
        attempts = 0
    elif job in _postponed:
        attempts -= 1
    _postponed.discard(job)
    if attempts >= MAX_ATTEMPTS:
        job.move(State.FAILED, [State.RUNNING], error=KEEPS_STOPPING)
        return False
    pause = timedelta(seconds=PAUSE_SECONDS[attempts])
    job.move(
        State.QUEUED,
        [State.RUNNING],
        attempts=attempts,
        furthest=max(job.done, job.furthest),
        next_try_at=timezone.now() + pause,
    )
    return not pause


def _postpone(job: Job) -> None:
    """Queues the job again without counting this attempt."""
    try:
        job.move(State.QUEUED, [State.RUNNING], attempts=F("attempts") - 1)
    except Error:
        _postponed.add(job)


def _unfinished(kind: Any) -> Any:
    return kind.objects.unfinished().order_by("id")


def _is_time(job: Job) -> bool:
    return not job.next_try_at or job.next_try_at <= timezone.now()
