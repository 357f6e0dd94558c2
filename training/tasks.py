"""Celery tasks. Each imports its work when it runs, which keeps every command's start quick."""

from celery import shared_task

from jobs import runner
from training.models import TrainingRun


@runner.runs(TrainingRun)
@shared_task
def train(run_id: int) -> None:
    from training import pipeline

    runner.run_if_due(TrainingRun, run_id, pipeline.run)


@shared_task
def tidy() -> None:
    from training import files

    files.tidy()
