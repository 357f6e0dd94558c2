from functools import partial

from celery import shared_task

from jobs.locks import repeat_here
from jobs.runner import run_waiting
from training import files, pipeline
from training.models import TrainingRun


@shared_task
def train() -> None:
    """One at a time in each process, since one uses every core."""
    repeat_here("training", partial(run_waiting, TrainingRun, pipeline.run))


@shared_task
def tidy() -> None:
    files.tidy()
