from celery import shared_task

from evaluation import comparisons
from evaluation.models import Comparison
from jobs.runner import run_waiting


@shared_task
def run_comparisons() -> None:
    run_waiting(Comparison, comparisons.run)
