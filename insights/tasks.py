from celery import shared_task

from insights import working
from insights.alerts import sending
from jobs.locks import repeat_here


@shared_task
def analyse() -> None:
    repeat_here("analysing", working.one_round)


@shared_task
def send_alerts() -> None:
    sending.send_due()
