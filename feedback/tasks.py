from celery import shared_task

from feedback.attachments import storing
from feedback.importing import running, uploads


@shared_task
def run_imports() -> None:
    running.run_all()


@shared_task
def tidy_uploads() -> None:
    uploads.tidy()
    storing.tidy()
