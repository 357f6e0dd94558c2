"""Starts and runs comparisons."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from django.db import transaction

from core.errors import Refused
from evaluation import cases, report
from evaluation.cases import Case
from evaluation.measurement import Evaluator
from evaluation.models import Comparison, EvaluationSet
from jobs import runner
from jobs.models import State
from search.encoders import usage
from search.encoders.spec import ModelError
from search.models import Deployment
from search.registry import lifecycle
from workspaces.models import Workspace

DEFAULT_STATES = [Deployment.State.ACTIVE, Deployment.State.READY]
COMPARABLE = [*DEFAULT_STATES, Deployment.State.RETIRED]
NO_CATEGORIES = f"This needs two categories that each have {cases.LEAST_RECORDS} records or more."
ALL_TRAINED_ON = "One of these models was trained on all of this set, so it would be no test."
NO_SEARCHES = "This set has no searches whose records still exist."


def default_deployments(workspace: Workspace) -> list[Deployment]:
    return list(workspace.deployments.filter(state__in=DEFAULT_STATES))


@transaction.atomic
def start(evaluation_set: EvaluationSet, chosen: Sequence[Deployment], k: int) -> Comparison:
    workspace = evaluation_set.workspace
    chosen = chosen or default_deployments(workspace)
    for deployment in chosen:
        if deployment.state not in COMPARABLE:
            raise Refused(f"{deployment.title} is not ready to be compared.")
    if not chosen:
        raise Refused("No model is ready to be compared.")
    order = sorted(chosen, key=lambda deployment: (not deployment.is_active, deployment.pk))
    ids = [deployment.pk for deployment in order]
    return runner.submit(
        Comparison(workspace=workspace, evaluation_set=evaluation_set, deployments=ids, k=k)
    )


def run(job: Comparison, on_progress: Callable[[], object] = lambda: None) -> None:
    """Measures the models, from the start if it was interrupted. The caller holds its lock."""
    runner.attempt(job, partial(_compare, job, on_progress), ModelError, Refused)


def _compare(job: Comparison, on_progress: Callable[[], object]) -> None:
    models = list(job.workspace.deployments.filter(pk__in=job.deployments))
    if not (searches := cases.select(job.evaluation_set, models)):
        if cases.select(job.evaluation_set, []):
            raise Refused(ALL_TRAINED_ON)
        judged = job.evaluation_set.kind in (cases.Kind.MARKS, cases.Kind.FILE)
        raise Refused(NO_SEARCHES if judged else NO_CATEGORIES)
    job.advance(done=0, total=len(searches) * len(job.deployments))
    runs = [_measure(job, pk, searches, on_progress) for pk in job.deployments]
    job.move(State.DONE, [State.RUNNING], done=job.total, report=report.build(searches, runs))


def _measure(
    job: Comparison, pk: int, searches: list[Case], on_progress: Callable[[], object]
) -> report.Run:
    if not (deployment := job.workspace.deployments.filter(pk=pk).first()):
        raise Refused("One of the models has been removed.")
    if not deployment.is_active:
        lifecycle.catch_up(deployment)
    evaluator, outcomes, before = Evaluator(deployment, job.k), [], job.done
    evaluator.score(searches[0])  # The first search loads things.
    with usage.metered() as meter:
        for case in searches:
            outcomes.append(evaluator.run(case, job.check_running))
            if len(outcomes) % 20 == 0 or len(outcomes) == len(searches):
                job.advance(done=before + len(outcomes))
                on_progress()
    queries = np.array([outcome.raw_vector for outcome in outcomes])
    by_distance = evaluator.by_distance(searches, queries, job.check_running)
    tallies = evaluator.tallies(searches, outcomes, job.check_running)
    return report.Run(evaluator, outcomes, tallies, by_distance, meter.tokens)
