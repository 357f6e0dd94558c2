from typing import Any

from tqdm import tqdm

from jobs.models import Job
from search.embed import backlog, runner
from search.models import Deployment


def embed_with_bar(deployment: Deployment, visible: bool) -> None:
    waiting = backlog.waiting(deployment).count()
    with tqdm(
        desc="Embedding", total=waiting, unit=" records", leave=False, disable=not visible
    ) as bar:
        for left in runner.drain(deployment):
            bar.update(max(waiting - left - bar.n, 0))


def show_job(bar: "tqdm[Any]", job: Job) -> None:
    bar.total = job.total
    bar.update(job.done - bar.n)
