"""Keeps deployments at work on their backlogs, and deals with a model that fails."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from search.embed import backlog, embedder
from search.embed.backlog import Lane
from search.encoders.spec import ModelBroken, ModelError
from search.index import spaces, words
from search.models import Deployment, Pending
from search.query import calibration
from search.registry import deployments

logger = logging.getLogger(__name__)


def one_round(lane: Lane) -> bool:
    """Give each deployment one batch, so that none starves. True if there was any work."""
    worked = lane is Lane.ACTIVE and words.catch_up()
    for workspace in deployments.workspaces_without() if lane is Lane.ACTIVE else []:
        try:
            deployments.ensure(workspace)
        except ModelError as error:
            if error.__cause__:  # Without a cause, it repeats a failure that has been logged.
                logger.warning("%s", error)
    due = Deployment.objects.filter(state__in=backlog.KEPT_CURRENT, is_paused=False)
    for deployment in due.exclude(retry_at__gt=timezone.now()).select_related("version"):
        if Lane.of(deployment) is lane:
            with suppress(ModelError):
                worked |= bool(step(deployment))
    return worked


def drain(deployment: Deployment) -> Iterator[int]:
    """Embed until nothing waits, giving the number that still wait after each batch."""
    while not deployment.is_paused and step(deployment, in_worker=False):
        yield backlog.waiting(deployment).count()


def step(deployment: Deployment, in_worker: bool = True) -> int:
    """One batch. A failure is noted on the deployment, and raised."""
    newest = Pending.objects.aggregate(id=Max("id"))["id"] or 0
    try:
        count = embedder.embed_batch(deployment, patient=not in_worker)
        # Feedback that has arrived since does not count, or a busy workspace would never be ready.
        finished = not backlog.waiting(deployment).filter(pk__lte=newest).exists()
        if count and finished and in_worker:
            if not deployment.is_active:  # It is not ready until it has its index.
                spaces.Space(deployment).maintain()
            calibration.settle(deployment)
    except ModelError as error:
        _note(deployment, error)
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
