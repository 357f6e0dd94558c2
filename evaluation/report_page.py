"""Arranges a stored report for its page."""

from contextlib import suppress
from typing import Any

from django.utils.translation import get_language_info

from evaluation import captions, marks, metrics, omissions
from evaluation.models import Comparison
from evaluation.report import Json

# The plot area inside the chart's 400 by 260 view.
LEFT, WIDTH, TOP, HEIGHT = 36, 348, 10, 210
FIRST_ROWS = 10


def context(job: Comparison) -> dict[str, Any]:
    """Returns the template's context for a comparison, which is empty until it has a report."""
    if not (report := omissions.report_with_names(job.workspace, job.report)):
        return {}
    models = report["models"]
    deployed = job.workspace.deployments.in_bulk(job.deployments)
    for model in models:
        model["now"] = deployed.get(model["deployment"])
        model["in_words"] = model["verdict"] and captions.verdict(model, models[0])
        model["chart"] = model["curve"] and _chart(model["curve"])
        model["off_topic"] = model["curve"] and captions.off_topic(model["curve"])
        model["failures"] = _failures(job, model["failures"])
    for row in report["by_language"]:
        with suppress(KeyError):
            row["name"] = get_language_info(row["name"])["name"]
    groups = {"Category": report["by_category"], "Language": report["by_language"]}
    return {
        "report": report,
        "left_out": report["left_out"],
        "scope": captions.scope(report),
        "models": models,
        "headings": captions.headings(job.k),
        "methods": _rows(models, "modes", captions.METHODS),
        "distances": _rows(models, "distances", captions.DISTANCES),
        "breakdowns": [
            (name, rows[:FIRST_ROWS], rows[FIRST_ROWS:], _ungrouped(report, rows))
            for name, rows in groups.items()
            if rows
        ],
        "is_marks": job.evaluation_set.kind == marks.MARKS,
    }


def _ungrouped(report: Json, rows: list[Json]) -> int:
    """Returns how many searches are in no row of a breakdown."""
    return int(report["queries"] - sum(row["queries"] for row in rows))


def _rows(models: list[Json], table: str, labels: dict[str, str]) -> list[tuple[str, list[Json]]]:
    return [
        (
            label,
            [
                m[table][name] | {"title": m["title"], "cells": _cells(m[table][name])}
                for m in models
            ],
        )
        for name, label in labels.items()
    ]


def _cells(measured: Json) -> list[Json | None]:
    return [measured[name] for name in metrics.METRICS]


def _failures(job: Comparison, failures: list[Json]) -> list[Json]:
    """Adds to each failed search the text of the records that still exist."""
    ids = [n["id"] for f in failures for n in f["neighbours"]] + [f["example"] for f in failures]
    records = job.workspace.feedback.in_bulk(filter(None, ids))
    for failure in failures:
        example = records.get(failure["example"])
        failure["text"] = example.text if example else failure["query"]
        kept = [each for each in failure["neighbours"] if each["id"] in records]
        failure["neighbours"] = [each | {"record": records[each["id"]]} for each in kept]
        if job.evaluation_set.kind == marks.MARKS and failure["query"]:
            failure["marks"] = marks.for_query(job.workspace, failure["query"])
    return [failure for failure in failures if failure["text"]]


def _chart(curve: Json) -> Json:
    """Returns the coordinates of a chart of precision and recall against the threshold."""
    points, best = curve["points"], curve["best"]["threshold"]
    thresholds = [best, *(point["threshold"] for point in points)]
    low, high = min(thresholds) - 0.005, max(thresholds) + 0.005

    def x(threshold: float) -> str:
        return f"{LEFT + WIDTH * (threshold - low) / (high - low):.1f}"

    def y(share: float) -> str:
        return f"{TOP + HEIGHT * (1 - share):.1f}"

    lines = {
        name: " ".join(f"{x(point['threshold'])},{y(point[name])}" for point in points)
        for name in ["precision", "recall"]
    }
    ticks = [low + (high - low) * step / 4 for step in range(5)]
    return lines | {
        "best": x(best),
        "across": [(x(tick), f"{tick:.2f}") for tick in ticks],
        "down": [(y(share), f"{share:g}") for share in [0, 0.25, 0.5, 0.75, 1]],
    }
