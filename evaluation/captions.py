"""A report's figures in words that an analyst knows."""

from typing import Any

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
    """For evaluation.metrics.METRICS."""
    return ["Hit rate", f"P@{k}", f"Recall@{k}", "MRR", f"nDCG@{k}"]


def verdict(model: dict[str, Any], first: dict[str, Any]) -> str:
    return VERDICTS[model["verdict"]].format(model=model["title"], first=first["title"])
