"""Finds the themes and topics that take a different share of two periods or segments."""

from dataclasses import dataclass

from insights.algorithms import anomalies
from insights.models import Theme, Topic
from insights.trends.subjects import Breakdown
from search.query.selection import Selection

FALSE_DIFFERENCES = 0.05


@dataclass(frozen=True)
class Row:
    group: Theme | Topic
    kind: str
    a: int
    b: int
    share_a: float
    share_b: float
    is_clear: bool

    @property
    def points(self) -> float:
        return 100 * (self.share_b - self.share_a)


@dataclass(frozen=True)
class Comparison:
    a: int
    b: int
    results: list[Row]


def compare(first: Selection, second: Selection) -> Comparison:
    """Compares two selections by theme and topic: clear differences first, then the larger."""
    a, b = Breakdown(first), Breakdown(second)
    sizes = len(a.facts.records), len(b.facts.records)
    themes = [t for t in a.tree.listed(broad=False) if not a.tree.is_hidden(t.pk)]
    pairs = [(a.theme(theme), b.theme(theme)) for theme in themes]
    pairs = [
        (x, y) for x, y in [*pairs, *zip(a.topics(), b.topics(), strict=False)] if x.size or y.size
    ]
    rows = []
    for x, y in pairs:
        odds = min(
            anomalies.fisher_p_value(x.size, sizes[0], y.size, sizes[1]),
            anomalies.fisher_p_value(y.size, sizes[1], x.size, sizes[0]),
        )
        is_clear = bool(2 * odds * len(pairs) < FALSE_DIFFERENCES)
        rows.append(Row(x.group, x.kind, x.size, y.size, x.share, y.share, is_clear))
    return Comparison(*sizes, sorted(rows, key=lambda row: (not row.is_clear, -abs(row.points))))
