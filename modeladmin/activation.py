"""Switches to a model unless the workspace's own evidence is against it."""

import math

from core.errors import Inadvisable, Refused
from evaluation import cases, metrics
from evaluation.cases import Case
from evaluation.measurement import Evaluator
from search.encoders.spec import ModelError, RateLimited
from search.models import Deployment
from search.registry import deployments, lifecycle

# Measured afresh at each switch, so it is never out of date, and so it must be quick.
MOST_SEARCHES = 500
K = 10


def activate(deployment: Deployment, force: bool = False) -> None:
    """A rollback is not put to the test: it is what one does when something has gone wrong."""
    if deployment.is_active:
        return
    current = deployments.active(deployment.workspace)
    if current and not force and not lifecycle.is_rollback(deployment, current):
        lifecycle.catch_up(deployment)
        trained = deployment.version.training
        if trained and trained["verdict"] == "worse" and trained["base"] == current.version_id:
            raise Inadvisable(
                f"{deployment.title} did worse than {current.title} on the data that was held out."
            )
        for evaluation_set in deployment.workspace.evaluation_sets.order_by("id"):
            searches = cases.select(evaluation_set, [deployment, current])
            _test(deployment, current, searches, evaluation_set.name)
    lifecycle.switch(deployment, force)


def _test(candidate: Deployment, current: Deployment, searches: list[Case], name: str) -> None:
    if len(searches) < metrics.LEAST_QUERIES:
        return
    searches = searches[:: math.ceil(len(searches) / MOST_SEARCHES)]
    try:
        before = list(map(Evaluator(current, K).score, searches))
    except RateLimited as error:
        raise Inadvisable(f"The two models could not be compared. {error}") from error
    except ModelError:
        return  # Any model is better than one that does not answer.
    try:
        after = list(map(Evaluator(candidate, K).score, searches))
    except ModelError as error:
        raise Refused(str(error)) from error
    if metrics.verdict(metrics.difference(after, before), len(searches)) == "worse":
        raise Inadvisable(
            f"{candidate.title} is measurably worse than {current.title} on '{name}': it scores "
            f"{sum(after) / len(after):.2f} against {sum(before) / len(before):.2f} "
            f"over {len(searches):,} searches."
        )
