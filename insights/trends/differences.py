"""Finds the themes and topics that take a different share of two periods or segments."""

from dataclasses import dataclass

import numpy as np

from insights.algorithms import changes
from insights.models import Theme, Topic
from insights.themes.tree import Tree
from insights.trends.subjects import Breakdown
from search.query.selection import Selection
from search.statements.tone import TONES

FALSE_DIFFERENCES = 0.05


@dataclass(frozen=True)
class Row:
    group: Theme | Topic
    tone: str
    a: int
    b: int
    share_a: float
    share_b: float
    is_clear: bool

    @property
    def kind(self) -> str:
        return "theme" if isinstance(self.group, Theme) else "topic"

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
    a = Breakdown(first)
    b = Breakdown(second, a.members)
    size_a, size_b = a.facts.size, b.facts.size
    in_a, in_b = ({s.group: s.size for s in side.watched() if s.size} for side in [a, b])
    groups, rows = in_a | in_b, []
    counts = np.array([(in_a.get(each, 0), in_b.get(each, 0)) for each in groups]).reshape(-1, 2)
    p_values = changes.share_p_value(counts[:, 0], size_a, counts[:, 1], size_b)
    for group, (x, y), p_value in zip(groups, counts.tolist(), p_values.tolist(), strict=True):
        is_clear = p_value * len(groups) < FALSE_DIFFERENCES
        shares = x / max(size_a, 1), y / max(size_b, 1)
        rows.append(Row(group, _tone(group, a.tree), x, y, *shares, is_clear))
    rows.sort(key=lambda row: (not row.is_clear, -abs(row.points)))
    return Comparison(size_a, size_b, rows)


def _tone(group: Theme | Topic, tree: Tree) -> str:
    if isinstance(group, Theme):
        return group.tone
    if group.theme_id and group.theme_id in tree.themes:
        return tree.shown_as(group.theme_id).tone
    tone = str(group.parameters.get("tone", ""))
    return tone if tone in TONES else ""
