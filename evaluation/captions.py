"""Puts a report's figures into words that an analyst knows."""

from typing import Any

from evaluation import metrics
from search.web.pages import MODES

METHODS = {mode.value: label for mode, label in MODES.items()}
_MEASURES = {"cosine": "Cosine", "dot": "Dot product", "euclidean": "Euclidean distance"}
DISTANCES = _MEASURES | {f"{n}_standardised": f"{t}, standardised" for n, t in _MEASURES.items()}
VERDICTS = {
    "better": "{model} is better than {first}.",
    "worse": "{model} is worse than {first}.",
    "unclear": "No clear difference between {model} and {first}.",
    "too_few": "Too few searches to tell {model} from {first}.",
}


def headings(k: int) -> list[str]:
    """Returns the column headings for evaluation.metrics.METRICS."""
    return ["Hit rate", f"P@{k}", f"Recall@{k}", "MRR", f"nDCG@{k}"]


def verdict(model: dict[str, Any], first: dict[str, Any]) -> str:
    """Returns the sentence that compares a model with the first."""
    return VERDICTS[model["verdict"]].format(model=model["title"], first=first["title"])


def scope(report: dict[str, Any]) -> list[str]:
    """Returns the warnings that a reader needs before the scores."""
    warnings = []
    if len(report["models"]) == 1:
        warnings.append(f"Only {report['models'][0]['title']} was measured: nothing is compared.")
    if report["queries"] < metrics.LEAST_QUERIES:
        searches = "1 search" if report["queries"] == 1 else f"{report['queries']} searches"
        warnings.append(f"The score rests on only {searches}, which is too few to rely on.")
    return warnings


def off_topic(curve: dict[str, Any]) -> str:
    """Returns a sentence or two on what the proposed threshold does to off-topic searches."""
    if not (measured := curve.get("off_topic")):
        return "This report did not try the threshold on off-topic searches. Compare again to see."
    text = (
        f"At {curve['best']['threshold']:.3f}, {measured['best']} of {measured['queries']} "
        f"off-topic searches find something; at the automatic threshold, {measured['automatic']}."
    )
    examples = [
        f"“{each['text']}” from {each['automatic']:,} to {each['best']:,}"
        for each in measured["examples"]
    ]
    return f"{text} Matches rise for {', '.join(examples)}." if examples else text
