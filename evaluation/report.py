"""Sums up a comparison as the JSON that the page, the API and the command line all show."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import mean
from typing import Any

import numpy as np

from evaluation import curves, metrics
from evaluation.cases import Case
from evaluation.measurement import Evaluator, Outcome
from evaluation.omissions import Omissions
from search.query.options import Mode
from search.registry import costs

Json = dict[str, Any]
# Below this, a single right answer is not among the first three.
FAILING = 0.5
FAILURES_LISTED = 25


@dataclass(frozen=True)
class Run:
    """The measurements of one model over all the cases."""

    evaluator: Evaluator
    outcomes: list[Outcome]
    curve: curves.Curve | None
    off_topic: Json | None  # For the threshold that the curve proposes.
    by_distance: dict[str, list[list[int]]]
    query_tokens: int


def build(cases: list[Case], runs: list[Run], left_out: Omissions) -> Json:
    """Returns the report. The first run is the one that the others are compared with."""
    scores = [_scores(cases, run) for run in runs]
    models = [_model(cases, run, own) for run, own in zip(runs, scores, strict=True)]
    for model, own in zip(models[1:], scores[1:], strict=True):
        change = metrics.difference(own, scores[0])
        model |= {"change": change._asdict(), "verdict": metrics.verdict(change, len(cases))}
    return {
        "queries": len(cases),
        "should_find_nothing": sum(not case.relevant for case in cases),
        "left_out": left_out.as_json(),
        "models": models,
        "by_category": _breakdown([case.category for case in cases], scores),
        "by_language": _breakdown([case.language for case in cases], scores),
    }


def _scores(cases: list[Case], run: Run) -> list[float]:
    pairs = zip(cases, run.outcomes, strict=True)
    return [case.score(outcome.ranked[Mode.HYBRID], run.evaluator.k) for case, outcome in pairs]


def _model(cases: list[Case], run: Run, scores: list[float]) -> Json:
    deployment, k = run.evaluator.deployment, run.evaluator.k
    version = deployment.version
    return {
        "deployment": deployment.pk,
        "model": version.name,
        "title": deployment.title,
        "score": metrics.interval(scores)._asdict(),
        "change": None,
        "verdict": None,
        "modes": {mode.value: _mode(cases, run, mode) for mode in Mode},
        "distances": {name: _metrics(cases, found, k) for name, found in run.by_distance.items()},
        "dimension": version.dimension,
        "vector_bytes": run.evaluator.space.size * version.dimension * 4,
        "embedding_cost": costs.dollars(version, deployment.tokens),
        "embedding_tokens": deployment.tokens,
        "cost_of_1000_searches": costs.dollars(version, 1000 * run.query_tokens / len(cases)),
        "curve": _curve(run.curve, run.off_topic) if run.curve else None,
        "failed": sum(score < FAILING for score in scores),
        "failures": _failures(cases, run.outcomes, scores),
    }


def _mode(cases: list[Case], run: Run, mode: Mode) -> Json:
    rankings = [outcome.ranked[mode] for outcome in run.outcomes]
    pairs = zip(cases, rankings, strict=True)
    silent = [case.score(ranked, run.evaluator.k) for case, ranked in pairs if not case.relevant]
    median, slow = np.percentile([outcome.seconds[mode] for outcome in run.outcomes], [50, 95])
    return _metrics(cases, rankings, run.evaluator.k) | {
        "rightly_empty": metrics.interval(silent)._asdict() if silent else None,
        "median_ms": 1000 * float(median),
        "p95_ms": 1000 * float(slow),
    }


def _metrics(cases: list[Case], rankings: list[list[int]], k: int) -> Json:
    pairs = zip(cases, rankings, strict=True)
    rows = [metrics.at_k(ranked, case.relevant, k) for case, ranked in pairs if case.relevant]
    return {
        name: metrics.interval([row[name] for row in rows])._asdict() if rows else None
        for name in metrics.METRICS
    }


def _curve(curve: curves.Curve, off_topic: Json | None) -> Json:
    return {
        "points": [point._asdict() for point in curve.points],
        "best": curve.best._asdict(),
        "automatic": curve.automatic._asdict(),
        "off_topic": off_topic,
    }


def _failures(cases: list[Case], outcomes: list[Outcome], scores: list[float]) -> list[Json]:
    rows = sorted(zip(scores, cases, outcomes, strict=True), key=lambda row: row[0])
    return [
        {
            "query": None if case.example else case.text,
            "example": case.example,
            "score": score,
            "should_find_nothing": not case.relevant,
            "found_nothing": not outcome.ranked[Mode.HYBRID],
            "neighbours": [
                {"id": record, "similarity": similarity, "relevant": record in case.relevant}
                for record, similarity in outcome.neighbours
            ],
        }
        for score, case, outcome in rows[:FAILURES_LISTED]
        if score < FAILING
    ]


def _breakdown(groups: list[str], scores: list[list[float]]) -> list[Json]:
    """Returns each group's mean scores, weakest first by whichever model does worst."""
    places = defaultdict(list)
    for place, group in enumerate(groups):
        if group:
            places[group].append(place)
    rows: list[Json] = [
        {"name": group, "queries": len(own), "scores": [mean(s[p] for p in own) for s in scores]}
        for group, own in places.items()
    ]
    return sorted(rows, key=lambda row: (min(row["scores"]), row["name"]))
