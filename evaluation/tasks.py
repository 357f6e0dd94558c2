from celery import shared_task

from evaluation import comparing
from jobs.locks import unless_busy


@shared_task
def run_comparisons() -> None:
    unless_busy(comparing.LOCK, comparing.run_waiting)
