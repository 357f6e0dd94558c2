from celery import shared_task

from feedback import erasure
from feedback.attachments import storing
from feedback.importing import running, uploads
from feedback.models import Cleanup
from feedback.privacy import cleanup
from jobs import scratch
from jobs.locks import unless_busy
from jobs.running import run_waiting


@shared_task
def run_imports() -> None:
    running.run_all()


@shared_task
def tidy_uploads() -> None:
    uploads.tidy()
    storing.tidy()
    scratch.tidy()


@shared_task
def run_cleanups() -> None:
    run_waiting(Cleanup, cleanup.run)


@shared_task
def erase_expired() -> None:
    unless_busy("erasing-expired", erasure.erase_expired)
