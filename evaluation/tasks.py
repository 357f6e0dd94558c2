"""The Celery task that runs comparisons.

It imports its work when it runs, so that commands start quickly.
"""

from celery import shared_task

from evaluation.models import Comparison
from jobs import runner


@runner.runs(Comparison)
@shared_task
def run_comparison(comparison_id: int) -> None:
    from evaluation import comparisons

    runner.run_if_due(Comparison, comparison_id, comparisons.run)
