from functools import partial

from celery import shared_task

from jobs import worker
from jobs.locks import unless_busy
from search import backlog, loaded, migrating, registration, working
from search.backlog import Lane
from search.index import scrubbing, vectors
from search.models import ModelVersion


@shared_task
def embed_active() -> None:
    _work(Lane.ACTIVE)


@shared_task
def embed_candidates() -> None:
    _work(Lane.CANDIDATES)


@shared_task
def embed_hosted() -> None:
    _work(Lane.HOSTED)


@shared_task
def tidy() -> None:
    unless_busy("removing", migrating.delete_unused_vectors)
    vectors.tidy()
    unused = ModelVersion.objects.exclude(deployments__state__in=backlog.KEPT_CURRENT)
    loaded.forget(unused.exclude(name=registration.default_name()))


@shared_task
def scrub() -> None:
    scrubbing.run_if_needed()


def _work(lane: Lane) -> None:
    if unless_busy(f"lane-{lane.name.lower()}", partial(working.one_round, lane)):
        worker.wake(lane.value)
