"""Keeps deployments at work on their backlogs, and deals with a model that fails."""

import logging
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import F, Max, Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from core.database import is_transient
from jobs.locks import if_free
from jobs.runner import MAX_ATTEMPTS, UNEXPECTED
from jobs.signals import worker_stopping
from search.embed import backlog, embedder
from search.encoders.spec import ModelBroken, ModelError
from search.index import spaces
from search.models import Deployment, Pending
from search.query import calibration

logger = logging.getLogger(__name__)

KEEPS_STOPPING = (
    f"The worker's process ended {MAX_ATTEMPTS} times in a row while this model was embedding. "
    "The machine may have run out of memory."
)
AFTER_STOPPING_SECONDS = 1800

# The deployments whose first batch in this process is under way, and those that are past it.
_counted: set[int] = set()
_survived: set[int] = set()


def due() -> QuerySet[Deployment]:
    """The deployments that have records to embed, or a state or an error to bring up to date."""
    current = Deployment.objects.filter(state__in=backlog.KEPT_CURRENT, is_paused=False)
    unsettled = current.filter(
        backlog.HAS_WAITING | Q(state=Deployment.State.BUILDING) | ~Q(error="")
    )
    return unsettled.exclude(retry_at__gt=timezone.now()).select_related("version")


def step_if_due(deployment_id: int) -> int:
    """Embeds one batch for the worker, and gives the number of its records."""
    if not (deployment := due().filter(pk=deployment_id).first()):
        return 0
    if deployment_id in _survived:
        return step(deployment)
    with if_free(f"first-batch-{deployment_id}") as held:
        return _counted_step(deployment) if held else step(deployment)


def _counted_step(deployment: Deployment) -> int:
    """Embeds a process's first batch, and counts it so that one which kills it is set aside.

    A model or a record that kills the process comes first again after the restart.
    """
    if deployment.attempts >= MAX_ATTEMPTS:
        deployment.change(attempts=MAX_ATTEMPTS - 1)
        _note(deployment, error := ModelBroken(KEEPS_STOPPING, AFTER_STOPPING_SECONDS))
        raise error
    deployment.change(attempts=F("attempts") + 1)
    _counted.add(deployment.pk)
    try:
        if count := step(deployment):
            deployment.change(attempts=0)
            _survived.add(deployment.pk)
        return count
    finally:
        _uncount(deployment.pk)


@receiver(worker_stopping)
def on_worker_stopping(**_: Any) -> None:
    for pk in list(_counted):
        _uncount(pk)


def _uncount(deployment_id: int) -> None:
    """Takes back an attempt that did not end its process."""
    _counted.discard(deployment_id)
    Deployment.objects.filter(pk=deployment_id, attempts__gt=0).update(attempts=F("attempts") - 1)


def drain(deployment: Deployment) -> Iterator[int]:
    """Embeds until nothing waits, giving the number that still wait after each batch."""
    while not deployment.is_paused and step(deployment, in_worker=False):
        yield backlog.waiting(deployment).count()


def step(deployment: Deployment, in_worker: bool = True) -> int:
    """Embeds one batch. A failure is noted on the deployment, and raised."""
    newest = Pending.objects.aggregate(id=Max("id"))["id"] or 0
    try:
        count = embedder.embed_batch(deployment, wait=not in_worker)
        # Feedback that has arrived since does not count, or a busy workspace would never be ready.
        finished = not backlog.waiting(deployment).filter(pk__lte=newest).exists()
        if count and finished and in_worker:
            if not deployment.is_active:  # It is not ready until it has its index.
                spaces.Space(deployment).maintain()
            calibration.refresh(deployment)
    except ModelError as error:
        _note(deployment, error)
        raise
    except Exception as error:
        if not is_transient(error):
            _note(deployment, ModelError(UNEXPECTED))
        raise
    if deployment.error:
        deployment.change(*backlog.KEPT_CURRENT, error="", retry_at=None)
    if finished and deployment.state == Deployment.State.BUILDING:
        deployment.change(Deployment.State.BUILDING, state=Deployment.State.READY)
    return count


def _note(deployment: Deployment, error: ModelError) -> None:
    if str(error) != deployment.error:
        logger.warning("%s: %s", deployment, error)
    retry_at = timezone.now() + timedelta(seconds=error.retry_seconds)
    deployment.change(error=str(error), retry_at=retry_at)
    if isinstance(error, embedder.OverBudget):
        deployment.change(*backlog.CANDIDATES, is_paused=True)
    elif isinstance(error, ModelBroken):
        deployment.change(*backlog.CANDIDATES, state=Deployment.State.FAILED)
