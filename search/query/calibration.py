"""Measures a workspace with off-topic queries, and again whenever it has changed enough."""

from collections import defaultdict
from dataclasses import asdict
from threading import Lock

import numpy as np

from search import loaded, wording
from search.encoders.spec import ModelError, Vectors
from search.index import passages, spaces, words
from search.index import stored as vectors
from search.index.scan import Hit, Space, best_hits
from search.models import Deployment
from search.query import probes, ranking
from search.query.thresholds import Bounds, Calibration, Chance

# Shares of the index added or removed. The worker acts early so that searches seldom have to.
WORKER_DRIFT = 0.05
SEARCH_DRIFT = 0.25
# A probe's best hybrid score is all but certain to be among its nearest few.
NEAREST = 10
# Up to so many parts, one product with every probe is quicker than a search for each.
ALL_AT_ONCE = 20_000

_locks: defaultdict[int, Lock] = defaultdict(Lock)


def settle(deployment: Deployment) -> None:
    if (space := spaces.of(deployment)).size:
        current(space, WORKER_DRIFT)


def current(space: Space, drift: float = SEARCH_DRIFT) -> Calibration:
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
    if not (fields := deployment.calibration):
        return None
    bounds = {mode: Bounds(**fields[mode]) for mode in ["semantic", "hybrid"]}
    return Calibration(**fields | bounds)


def _still_valid(space: Space, drift: float) -> Calibration | None:
    known = stored(space.deployment)
    return known if known and abs(space.turnover - known.turnover) <= drift * known.parts else None


def _measure(space: Space) -> Calibration:
    deployment = space.deployment
    queries = probes.of(loaded.encoder(deployment.version))
    nearest, sample = _nearest(space, queries.off_topic), vectors.sample(deployment, 1000).T
    if not all(nearest) or not sample.size:
        raise ModelError("The records are changing. Try again in a moment.", retry_seconds=1)
    chance = Chance.of(queries.off_topic @ sample, queries.feedback_topics @ sample)
    return Calibration(
        semantic=Bounds.of([hits[0].similarity for hits in nearest], chance),
        hybrid=Bounds.of(_best_hybrid(deployment, nearest, space.size, chance.spread), chance),
        spread=chance.spread,
        parts=space.size,
        turnover=space.turnover,
    )


def _nearest(space: Space, queries: Vectors) -> list[list[Hit]]:
    if space.size > ALL_AT_ONCE:
        return [space.scan(query).top(NEAREST) for query in queries]
    block = vectors.of(space.deployment, vectors.every_record(space.deployment))
    cosines = (queries @ block.vectors.T).astype(float)
    leading = np.argsort(-cosines, axis=1)[:, : 10 * NEAREST]
    return [
        best_hits(block.records[rows], block.embeddings[rows], own[rows], NEAREST)
        for rows, own in zip(leading, cosines, strict=True)
    ]


def _best_hybrid(
    deployment: Deployment, nearest: list[list[Hit]], size: int, spread: float
) -> list[float]:
    keywords = [wording.keywords(probe) for probe in probes.OFF_TOPIC]
    counts = words.counts(deployment.workspace_id, list(set().union(*keywords)))
    stems = passages.stems({hit.embedding for hits in nearest for hit in hits})
    best = []
    for probe, hits in zip(keywords, nearest, strict=True):
        weights = ranking.word_weights({word: counts[word] for word in probe}, size)
        bonuses = [ranking.bonus(weights, stems[hit.embedding], spread) for hit in hits]
        best.append(max(hit.similarity + bonus for hit, bonus in zip(hits, bonuses, strict=True)))
    return best
