"""What a hosted model is likely to cost, and has cost."""

from dataclasses import dataclass
from math import ceil

from django.conf import settings

from core.database import dialect
from core.sql import fetch
from search.encoders import usage
from search.models import ModelVersion
from workspaces.models import Workspace

# The default budget allows for an estimate that is well out, and for feedback that arrives.
MARGIN = 2
MIN_BUDGET = 100_000


@dataclass(frozen=True)
class Estimate:
    records: int
    tokens: int | None  # None for a model that runs here.
    cost: float | None
    token_budget: int | None


def estimate(workspace: Workspace, version: ModelVersion) -> Estimate:
    """Estimate the tokens and the cost of embedding the workspace with this model."""
    records = workspace.feedback.count()
    if not version.is_hosted:
        return Estimate(records, None, 0, None)
    text = "text || attached_text"
    size = dialect().byte_length(text)
    [row] = fetch(
        f"""SELECT count(*), sum(characters), sum(bytes) FROM (
            SELECT max(length({text})) AS characters, max({size}) AS bytes
            FROM feedback_feedback WHERE workspace_id = %s GROUP BY text_hash, attached_text
        ) AS texts""",
        [workspace.pk],
    )
    texts, characters, utf8_bytes = (int(value or 0) for value in row)
    prefixes = texts * len(version.passage_prefix)
    tokens = usage.likely_tokens(characters + prefixes, utf8_bytes + prefixes)
    return Estimate(records, tokens, dollars(version, tokens), max(MARGIN * tokens, MIN_BUDGET))


def price(version: ModelVersion) -> float | None:
    """Return the model's price in US dollars for a million tokens, if it is known."""
    if not version.is_hosted:
        return 0
    name, _, model = version.name.partition(":")
    return provider.price(model) if (provider := settings.PROVIDERS.get(name)) else None


def dollars(version: ModelVersion, tokens: float) -> float | None:
    """Return the cost of so many tokens, if the price is known."""
    return None if (each := price(version)) is None else tokens * each / 1e6


def tokens_for(version: ModelVersion, budget: float) -> int | None:
    """Return how many tokens a budget buys, or None if they are free or have no known price."""
    return ceil(budget / each * 1e6) if (each := price(version)) else None


def format_cost(cost: float | None) -> str:
    """Format a cost for a person to read."""
    if cost is None:
        return "price not set"
    return "under $0.01" if 0 < cost < 0.01 else f"${cost:,.2f}"
