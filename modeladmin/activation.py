"""Switches to a model, unless it does measurably worse on the workspace's own searches."""

import math
from collections.abc import Iterator
from statistics import mean

from core.errors import Inadvisable, Refused
from evaluation import cases, metrics, omissions
from evaluation.cases import Case
from evaluation.measurement import Evaluator
from evaluation.models import EvaluationSet
from evaluation.omissions import Omissions
from search.encoders.spec import ModelError, RateLimited
from search.models import Deployment
from search.registry import deployments, lifecycle

# The test is run afresh at each switch, so it must be quick.
MOST_SEARCHES = 500
K = 10


def activate(deployment: Deployment, force: bool = False) -> list[str]:
    """Switches to a model. Returns what happened, then what was tested and what was not."""
    if deployment.is_active:
        return [f"{deployment.title} is already in use."]
    current = deployments.active(deployment.workspace)
    if not current:
        notes = ["It was not tested, because no other model was in use."]
    elif lifecycle.is_rollback(deployment, current):
        # A rollback is the remedy when something has gone wrong, so nothing may hold it up.
        notes = ["It was not tested, because this is a switch back."]
    elif force:
        notes = ["The switch was forced, so the test before it was skipped."]
    else:
        notes = list(_test(deployment, current))
    lifecycle.switch(deployment, force)
    return [f"Searches now use {deployment.title}.", *notes]


def _test(candidate: Deployment, current: Deployment) -> Iterator[str]:
    """Yields a note on each evaluation set. Raises Inadvisable if the candidate is worse."""
    lifecycle.catch_up(candidate)
    trained = candidate.version.training
    if trained and trained["verdict"] == "worse" and trained["base"] == current.version_id:
        raise Inadvisable(
            f"{candidate.title} did worse than {current.title} on the data that was held out."
        )
    sets = list(candidate.workspace.evaluation_sets.order_by("id"))
    if not sets:
        yield "It was not tested, because this workspace has no set of searches to test it on."
        return
    unembedded = Omissions()
    unembedded.add_unembedded(current)
    unembedded.add_unembedded(candidate)
    unembedded.add_textless(candidate.workspace)
    for evaluation_set in sets:
        yield _test_on_set(candidate, current, evaluation_set, unembedded)


def _test_on_set(
    candidate: Deployment, current: Deployment, evaluation_set: EvaluationSet, unembedded: Omissions
) -> str:
    """Returns the result on one set, with what it left out. Raises Inadvisable if it is worse."""
    name = evaluation_set.name
    searches, left_out = cases.select(evaluation_set, [candidate, current])
    searches = _sample(searches, left_out)
    lines = omissions.in_words(candidate.workspace, left_out.as_json() + unembedded.as_json())
    omitted = f" Left out: {' '.join(lines)}" if lines else ""
    if len(searches) < metrics.LEAST_QUERIES:
        return (
            f"It was not tested on '{name}', because a test needs {metrics.LEAST_QUERIES} usable "
            f"searches and this set has {len(searches)}.{omitted}"
        )
    try:
        before = list(map(Evaluator(current, K).score, searches))
    except RateLimited as error:
        raise Inadvisable(f"The two models could not be compared. {error}") from error
    except ModelError as error:
        # Any model is better than one that does not answer.
        return f"It was not tested on '{name}', because {current.title} did not answer. {error}"
    try:
        after = list(map(Evaluator(candidate, K).score, searches))
    except ModelError as error:
        raise Refused(str(error)) from error
    scores = f"scores {mean(after):.2f} against {mean(before):.2f} over {len(searches):,} searches"
    if metrics.verdict(metrics.difference(after, before), len(searches)) == "worse":
        raise Inadvisable(
            f"{candidate.title} is measurably worse than {current.title} on '{name}': "
            f"it {scores}.{omitted}"
        )
    return f"On '{name}' it {scores}, and is not measurably worse.{omitted}"


def _sample(searches: list[Case], left_out: Omissions) -> list[Case]:
    """Returns at most MOST_SEARCHES, evenly spread, and notes the others as left out."""
    stride = max(1, math.ceil(len(searches) / MOST_SEARCHES))
    others = [case for place, case in enumerate(searches) if place % stride]
    why = f"a switch is tested on at most {MOST_SEARCHES:,} searches"
    cases.note_left_out(left_out, others, "sampled", why)
    return searches[::stride]
