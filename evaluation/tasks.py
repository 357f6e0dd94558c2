from celery import shared_task

from evaluation import comparing
from evaluation.models import Comparison
from jobs.running import run_waiting


@shared_task
def run_comparisons() -> None:
    run_waiting(Comparison, comparing.run)
