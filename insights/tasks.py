from celery import shared_task

from insights import analysis
from insights.alerts import dispatcher
from jobs.locks import repeat_here


@shared_task
def analyse() -> None:
    repeat_here("analysing", analysis.one_round)


@shared_task
def send_alerts() -> None:
    dispatcher.send_due()
