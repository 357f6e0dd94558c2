"""Measures a workspace with off-topic queries, and again whenever it has changed enough."""

from collections import defaultdict
from dataclasses import asdict
from threading import Lock

import numpy as np

from search.encoders.spec import ModelError
from search.index import stored_vectors as vectors
from search.index import terms
from search.index.spaces import Space
from search.models import Deployment
from search.query import keywords, probes, thresholds
from search.query.scores import Scores
from search.query.thresholds import Baseline, Bounds, Calibration
from search.registry import encoder_cache

# Shares of the index added or removed. The worker acts early so that searches seldom have to.
WORKER_DRIFT = 0.05
SEARCH_DRIFT = 0.25
# A query's best hybrid score is all but certain to be among its nearest few statements.
NEAREST = 50
SAMPLE = 1_000

_locks: defaultdict[int, Lock] = defaultdict(Lock)


def refresh(deployment: Deployment) -> None:
    """Measure the deployment's workspace again if it has drifted, so that no search has to."""
    if (space := Space(deployment)).size:
        current(space, WORKER_DRIFT)


def current(space: Space, drift: float = SEARCH_DRIFT) -> Calibration:
    """Return the space's calibration, measuring it first if it has drifted too far."""
    deployment = space.deployment
    if known := _still_valid(space, drift):
        return known
    with _locks[deployment.pk]:
        latest = Deployment.objects.filter(pk=deployment.pk).values_list("calibration", flat=True)
        deployment.calibration = latest.first() or {}
        if known := _still_valid(space, drift):
            return known
        calibration = _measure(space)
        deployment.change(calibration=asdict(calibration))
        return calibration


def stored(deployment: Deployment) -> Calibration | None:
    """Return the deployment's saved calibration, however old, or None."""
    if not (fields := deployment.calibration):
        return None
    bounds = {mode: Bounds(**fields[mode]) for mode in ["semantic", "hybrid"]}
    return Calibration(**fields | bounds)


def _still_valid(space: Space, drift: float) -> Calibration | None:
    known = stored(space.deployment)
    return known if known and abs(space.turnover - known.turnover) <= drift * known.parts else None


def best_with_words(scores: Scores, spread: float) -> float:
    """Return the best score of any statement, with the bonus for the query's words."""
    slots = scores.nearest(NEAREST)
    cosines = scores.by_slot[slots]
    bonuses = thresholds.bonus(scores.word_shares(slots), thresholds.RELEVANCE_BONUS * spread)
    return float((cosines + bonuses).max(initial=-1))


def _measure(space: Space) -> Calibration:
    deployment, contents = space.deployment, space.contents
    queries = probes.for_encoder(encoder_cache.encoder(deployment.version))
    statements = contents.statements
    rows = np.flatnonzero(np.isin(statements.slots, contents.sampled(SAMPLE)) & statements.alive)
    rows = rows[np.unique(statements.slots[rows], return_index=True)[1]]
    _, sample = vectors.by_embedding(deployment, statements.embeddings[rows])
    if not sample.size:
        raise ModelError("The records are changing. Try again in a moment.", retry_seconds=1)
    baseline = Baseline.from_probes(
        queries.off_topic @ sample.T, queries.feedback_topics @ sample.T
    )
    best = []
    for text, vector in zip(probes.OFF_TOPIC, queries.off_topic, strict=True):
        scores = Scores(contents, vector, terms.phrase(" ".join(keywords.terms(text))))
        best.append((scores.best, best_with_words(scores, baseline.spread)))
    return Calibration(
        semantic=Bounds.from_best_scores([semantic for semantic, _ in best], baseline),
        hybrid=Bounds.from_best_scores([hybrid for _, hybrid in best], baseline),
        spread=baseline.spread,
        parts=space.size,
        turnover=space.turnover,
        plausibility=queries.statement_plausibility(sample),
    )
