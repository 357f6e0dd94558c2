from celery import shared_task

from jobs.locks import repeat_here
from media import extraction


@shared_task
def read_attachments() -> None:
    repeat_here("reading", extraction.one_round)
