"""Starts and runs comparisons."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from django.db import transaction
from rest_framework.exceptions import ValidationError

from core.errors import Refused
from evaluation import cases, curves, off_topic, report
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

Kind = EvaluationSet.Kind
FROM_CATEGORIES = [Kind.NAMES, Kind.EXAMPLES]
DEFAULT_STATES = [Deployment.State.ACTIVE, Deployment.State.READY]
COMPARABLE = [*DEFAULT_STATES, Deployment.State.RETIRED]
NO_CATEGORIES = f"This needs two categories that each have {cases.LEAST_RECORDS} records or more."
ALL_TRAINED_ON = "One of these models was trained on all of this set, so it would be no test."
NO_SEARCHES = "This set has no searches whose records still exist."


def default_deployments(workspace: Workspace) -> list[Deployment]:
    """Returns the models that are compared by default: the one in use, and those that are ready."""
    return list(workspace.deployments.filter(state__in=DEFAULT_STATES))


def start_requested(
    workspace: Workspace, evaluation_set: str, deployments: Sequence[int], k: int
) -> Comparison:
    """Queues the comparison that a request asks for. The set is named by its id or its kind."""
    chosen = list(workspace.deployments.filter(pk__in=deployments))
    if len(chosen) < len(set(deployments)):
        raise ValidationError({"deployments": ["There is no such model here."]})
    return start(_find_set(workspace, evaluation_set), chosen, k)


def _find_set(workspace: Workspace, name: str) -> EvaluationSet:
    if name in FROM_CATEGORIES:
        if not cases.categories(workspace):
            raise ValidationError({"evaluation_set": [NO_CATEGORIES]})
        return EvaluationSet.of_kind(workspace, Kind(name))
    lookup = {"pk": int(name)} if name.isdecimal() else {"kind": name}
    if found := workspace.evaluation_sets.filter(**lookup).last():
        return found
    raise ValidationError({"evaluation_set": ["There is no such set here."]})


@transaction.atomic
def start(evaluation_set: EvaluationSet, chosen: Sequence[Deployment], k: int) -> Comparison:
    """Queues a comparison of the chosen models or, with none, of the default ones."""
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
    """Measures the models, from the start if it was interrupted.

    The caller holds the job's lock.
    """
    runner.attempt(job, partial(_compare, job, on_progress), ModelError, Refused)


def _compare(job: Comparison, on_progress: Callable[[], object]) -> None:
    models = list(job.workspace.deployments.filter(pk__in=job.deployments))
    searches, left_out = cases.select(job.evaluation_set, models)
    if not searches:
        raise Refused(_why_no_searches(job.evaluation_set))
    left_out.add_other_models(job.workspace, job.deployments)
    job.advance(done=0, total=len(searches) * len(job.deployments))
    runs = []
    for pk in job.deployments:
        deployment = _caught_up(job, pk)
        left_out.add_unembedded(deployment)
        runs.append(_measure(job, deployment, searches, on_progress))
    left_out.add_textless(job.workspace)
    result = report.build(searches, runs, left_out)
    job.move(State.DONE, [State.RUNNING], done=job.total, report=result)


def _why_no_searches(evaluation_set: EvaluationSet) -> str:
    untrained, _ = cases.select(evaluation_set, [])
    if untrained:
        return ALL_TRAINED_ON
    return NO_CATEGORIES if evaluation_set.kind in FROM_CATEGORIES else NO_SEARCHES


def _caught_up(job: Comparison, pk: int) -> Deployment:
    if not (deployment := job.workspace.deployments.filter(pk=pk).first()):
        raise Refused("One of the models has been removed.")
    if not deployment.is_active:
        lifecycle.catch_up(deployment)
    return deployment


def _measure(
    job: Comparison, deployment: Deployment, searches: list[Case], on_progress: Callable[[], object]
) -> report.Run:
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
    curve = curves.curve(evaluator.tallies(searches, outcomes, job.check_running))
    side_effects = None
    if curve and curve.best.threshold is not None:
        side_effects = off_topic.measure(evaluator, curve.best.threshold, job.check_running)
    return report.Run(evaluator, outcomes, curve, side_effects, by_distance, meter.tokens)
