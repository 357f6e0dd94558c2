from celery import shared_task

from feedback.importing import running, uploads
from jobs.locks import unless_busy


@shared_task
def run_imports() -> None:
    unless_busy(running.LOCK, running.run_waiting)


@shared_task
def tidy_uploads() -> None:
    uploads.tidy()
