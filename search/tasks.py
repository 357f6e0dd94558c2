from celery import shared_task

from jobs import worker
from jobs.locks import unless_busy
from search import backlog, embedding
from search.index import scrubbing, vectors


@shared_task
def embed_pending() -> None:
    if unless_busy("embedding-task", embedding.one_round):
        worker.wake(backlog.TASK)


@shared_task
def tidy() -> None:
    vectors.tidy()


@shared_task
def scrub() -> None:
    scrubbing.run_if_needed()
