"""Measures what a fixed threshold does to searches that have nothing to do with feedback.

A set of searches seldom has any of these, so the threshold with the best F1 can be far too low.
"""

from collections.abc import Callable
from typing import Any

from evaluation.measurement import Evaluator
from search.query import probes

# The list runs from short topics to whole questions, so a stride takes some of each.
QUERIES = probes.OFF_TOPIC[::13]
EXAMPLES = 3


def measure(
    evaluator: Evaluator, threshold: float, check_running: Callable[[], object]
) -> dict[str, Any]:
    """Counts the off-topic searches that find anything, at `threshold` and at the automatic one."""
    counts = evaluator.count_matches(QUERIES, [threshold, None], check_running)
    rows: list[dict[str, Any]] = [
        {"text": text, "best": fixed, "automatic": automatic}
        for text, (fixed, automatic) in zip(QUERIES, counts, strict=True)
    ]
    worse = [row for row in rows if row["best"] > row["automatic"]]
    worse.sort(key=lambda row: row["automatic"] - row["best"])
    return {
        "queries": len(rows),
        "best": sum(row["best"] > 0 for row in rows),
        "automatic": sum(row["automatic"] > 0 for row in rows),
        "examples": worse[:EXAMPLES],
    }
