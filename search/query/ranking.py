"""The hybrid score: cosine, plus a bonus for the share of the query's words in the passage.

Fusing the two rankings instead, as is common, ranks worse than cosine alone.
"""

import math
from collections.abc import Mapping

from search import wording

# The whole bonus, in standard deviations of unrelated scores, so that it suits any model.
WORD_BONUS = 4.0
# Words say more about whether a record is relevant than about where it belongs in the list.
SHARE_IN_ORDER = 0.5
# Only this many of the nearest records can earn it, which bounds its cost.
SHORTLIST = 50


def word_weights(counts: Mapping[str, int], records: int) -> dict[str, float]:
    """Each stem's share of the query. Rarer words have more."""
    rarity = [math.log(1 + max(records, 1) / (count + 1)) for count in counts.values()]
    weights = dict(zip(wording.stems(counts), rarity, strict=True))
    total = sum(weights.values())
    return {stem: weight / total for stem, weight in weights.items()}


def bonus(weights: Mapping[str, float], passage: set[str], spread: float) -> float:
    share = sum(weight for stem, weight in weights.items() if stem in passage)
    # Half of the words earn a third of the bonus: one word in common is often chance.
    return WORD_BONUS * spread * math.pow(share, 1.5)
