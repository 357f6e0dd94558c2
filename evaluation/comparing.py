"""Starts and runs comparisons."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
from django.db import transaction

from evaluation import cases, report
from evaluation.cases import Case
from evaluation.measuring import Bench
from evaluation.models import Comparison, EvaluationSet
from jobs import worker
from jobs.models import UNFINISHED, State, Stopped
from search import migrating
from search.encoders import usage
from search.encoders.spec import ModelError
from search.migrating import Refused
from search.models import Deployment
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

TASK = "evaluation.tasks.run_comparisons"
LOCK = "comparing"
USUAL = [Deployment.State.ACTIVE, Deployment.State.READY]
COMPARABLE = [*USUAL, Deployment.State.RETIRED]
UNEXPECTED = "The comparison stopped on an unexpected error. The server's log has the details."
NO_CATEGORIES = f"This needs two categories that each have {cases.LEAST_RECORDS} records or more."
NO_SEARCHES = "This set has no searches whose records still exist."


def usual(workspace: Workspace) -> list[Deployment]:
    return list(workspace.deployments.filter(state__in=USUAL))


@transaction.atomic
def start(evaluation_set: EvaluationSet, chosen: Sequence[Deployment], k: int) -> Comparison:
    workspace = evaluation_set.workspace
    chosen = chosen or usual(workspace)
    for deployment in chosen:
        if deployment.state not in COMPARABLE:
            raise Refused(f"{deployment.title} is not ready to be compared.")
    if not chosen:
        raise Refused("No model is ready to be compared.")
    order = sorted(chosen, key=lambda deployment: (not deployment.is_active, deployment.pk))
    job = workspace.comparisons.create(
        evaluation_set=evaluation_set, deployments=[d.pk for d in order], k=k, state=State.QUEUED
    )
    worker.wake(TASK)
    return job


def cancel(job: Comparison) -> None:
    job.move(State.CANCELLED, only_from=UNFINISHED)


def run_waiting() -> None:
    while job := Comparison.objects.unfinished().order_by("id").first():
        run(job)


def run(job: Comparison, on_progress: Callable[[], object] = lambda: None) -> None:
    """The caller holds LOCK. One that was interrupted starts again."""
    running = [State.RUNNING]
    job.move(State.RUNNING, only_from=UNFINISHED, done=0)
    try:
        if not (searches := cases.of(job.evaluation_set)):
            judged = job.evaluation_set.kind in (cases.Kind.MARKS, cases.Kind.FILE)
            raise Refused(NO_SEARCHES if judged else NO_CATEGORIES)
        job.move(State.RUNNING, running, total=len(searches) * len(job.deployments))
        runs = [_measure(job, pk, searches, on_progress) for pk in job.deployments]
        job.move(State.DONE, running, done=job.total, report=report.build(searches, runs))
    except Stopped:
        pass
    except (ModelError, Refused) as error:
        job.move(State.FAILED, running, error=str(error))
    except Exception:
        if job.move(State.FAILED, running, error=UNEXPECTED):
            logger.exception("Comparison %s failed.", job.pk)


def _measure(
    job: Comparison, pk: int, searches: list[Case], on_progress: Callable[[], object]
) -> report.Run:
    if not (deployment := job.workspace.deployments.filter(pk=pk).first()):
        raise Refused("One of the models has been removed.")
    if not deployment.is_active:
        migrating.catch_up(deployment)
    bench, outcomes, before = Bench(deployment, job.k), [], job.done
    bench.score(searches[0])  # The first search loads things.
    with usage.metered() as meter:
        for case in searches:
            outcomes.append(bench.run(case, job.check_running))
            if len(outcomes) % 20 == 0 or len(outcomes) == len(searches):
                if not job.move(State.RUNNING, [State.RUNNING], done=before + len(outcomes)):
                    raise Stopped
                on_progress()
    queries = np.array([outcome.raw_vector for outcome in outcomes])
    by_distance = bench.by_distance(searches, queries, job.check_running)
    return report.Run(bench, outcomes, by_distance, meter.tokens)
