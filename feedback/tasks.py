from celery import shared_task

from feedback import erasure
from feedback.attachments import attachment_files
from feedback.importing import importer, uploads
from feedback.models import Cleanup
from feedback.privacy import cleanup
from jobs import scratch
from jobs.locks import unless_busy
from jobs.runner import run_waiting


@shared_task
def run_imports() -> None:
    importer.run_all()


@shared_task
def tidy_uploads() -> None:
    uploads.tidy()
    attachment_files.tidy()
    scratch.tidy()


@shared_task
def run_cleanups() -> None:
    run_waiting(Cleanup, cleanup.run)


@shared_task
def erase_expired() -> None:
    unless_busy("erasing-expired", erasure.erase_expired)
