from celery import shared_task

from jobs import worker
from search import backlog, embedding
from search.index import vectors


@shared_task
def embed_pending() -> None:
    if embedding.one_round():
        worker.wake(backlog.TASK)


@shared_task
def tidy() -> None:
    vectors.tidy()
