"""Measures a workspace with off-topic queries, and again whenever it has changed enough."""

from collections import defaultdict
from dataclasses import asdict
from threading import Lock

import numpy as np

from search import loaded, probes, ranking, wording
from search.index import passages, vectors, words
from search.index.matrix import Matrix
from search.index.scores import Hit
from search.models import Deployment
from search.thresholds import Bounds, Calibration, Chance

# Shares of the index added or removed. The worker acts early so that searches seldom have to.
WORKER_DRIFT = 0.05
SEARCH_DRIFT = 0.25
# A probe's best hybrid score is all but certain to be among its nearest few.
NEAREST = 10
SCORES_AT_ONCE = 20_000_000

_locks: defaultdict[int, Lock] = defaultdict(Lock)


def settle(deployment: Deployment) -> None:
    if matrix := vectors.matrix(deployment):
        current(deployment, matrix, WORKER_DRIFT)


def current(deployment: Deployment, matrix: Matrix, drift: float = SEARCH_DRIFT) -> Calibration:
    if known := _still_valid(deployment, matrix, drift):
        return known
    with _locks[deployment.pk]:
        latest = Deployment.objects.filter(pk=deployment.pk).values_list("calibration", flat=True)
        deployment.calibration = latest.first() or {}
        if known := _still_valid(deployment, matrix, drift):
            return known
        calibration = _measure(deployment, matrix)
        deployment.change(calibration=asdict(calibration))
        return calibration


def stored(deployment: Deployment) -> Calibration | None:
    if not (fields := deployment.calibration):
        return None
    bounds = {mode: Bounds(**fields[mode]) for mode in ["semantic", "hybrid"]}
    return Calibration(**fields | bounds)


def _still_valid(deployment: Deployment, matrix: Matrix, drift: float) -> Calibration | None:
    if not (known := stored(deployment)):
        return None
    kept = int(np.searchsorted(matrix.embeddings, known.last_embedding, side="right"))
    changed = (len(matrix) - kept) + (known.parts - kept)
    return known if changed <= drift * known.parts else None


def _measure(deployment: Deployment, matrix: Matrix) -> Calibration:
    queries = probes.of(loaded.encoder(deployment.version))
    nearest: list[list[Hit]] = []
    step = max(1, SCORES_AT_ONCE // len(matrix))
    for start in range(0, len(queries.off_topic), step):
        each = matrix.score_each(queries.off_topic[start : start + step])
        nearest += [scores.top(NEAREST) for scores in each]
    sample = matrix.sample(1000).T
    chance = Chance.of(queries.off_topic @ sample, queries.feedback_topics @ sample)
    return Calibration(
        semantic=Bounds.of([hits[0].similarity for hits in nearest], chance),
        hybrid=Bounds.of(_best_hybrid(deployment, nearest, len(matrix), chance.spread), chance),
        spread=chance.spread,
        parts=len(matrix),
        last_embedding=int(matrix.embeddings[-1]),
    )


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
