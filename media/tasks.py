from celery import shared_task

from jobs.locks import repeat_here
from media import working


@shared_task
def read_attachments() -> None:
    repeat_here("reading", working.one_round)
