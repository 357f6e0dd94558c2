"""Each theme and topic with its records among some selection, and the figures that follow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.core.cache import caches

from feedback.models import Feedback
from insights import facts
from insights.algorithms import anomalies
from insights.facts import Facts
from insights.models import Tag, Theme, Topic
from insights.themes.tree import Tree
from insights.trends.periods import Periods
from search.query import duplicates
from search.query.options import Options
from search.query.selection import Selection
from search.registry import deployments
from workspaces.models import Workspace

TREND_PERIODS = 26
# The last week is held against so many before it.
EARLIER_WEEKS = 8
# Reading more records than this takes long enough for the result to be kept for a minute.
CACHED_FROM = 50_000


@dataclass(frozen=True)
class GroupStats:
    """A theme or a topic, with the figures of its records within a selection."""

    group: Theme | Topic
    facts: Facts
    breakdown: "Breakdown"

    @property
    def kind(self) -> str:
        return "theme" if isinstance(self.group, Theme) else "topic"

    @property
    def size(self) -> int:
        return len(self.facts.records)

    @property
    def share(self) -> float:
        return self.size / max(len(self.breakdown.facts.records), 1)

    @property
    def parent_id(self) -> int | None:
        parent = (
            self.breakdown.tree.parent_of(self.group.pk) if isinstance(self.group, Theme) else None
        )
        return parent.pk if parent else None

    @property
    def mean_rating(self) -> float | None:
        rated = self.facts.ratings[~np.isnan(self.facts.ratings)]
        return round(float(rated.mean()), 2) if len(rated) else None

    @cached_property
    def trend(self) -> list[int]:
        periods = self.breakdown.periods
        return list(periods.counts(self.facts.seconds).tolist()) if periods else []

    @cached_property
    def weeks(self) -> Any:
        weeks = self.breakdown.weeks
        return weeks.counts(self.facts.seconds) if weeks else np.zeros(1, int)

    @property
    def this_week(self) -> int:
        return int(self.weeks[-1])

    @property
    def expected(self) -> float:
        """The count that the last week would have at its earlier share of all feedback."""
        totals = self.breakdown.weekly_totals
        return float(self.weeks[:-1].sum() / max(totals[:-1].sum(), 1) * totals[-1])


class Breakdown:
    """Breaks a selection's records down by theme and topic."""

    def __init__(self, selection: Selection) -> None:
        self.workspace = selection.workspace
        self._collapses = selection.options.collapse
        self._all_facts = load_facts(
            replace(selection, options=replace(selection.options, collapse=False))
        )
        self.facts = self._collapse_duplicates(self._all_facts)
        self.tree = Tree(self.workspace.pk)
        self.periods = Periods.covering(self.facts.seconds, max_periods=TREND_PERIODS)
        self.weeks = Periods.covering(self.facts.seconds, "week", EARLIER_WEEKS + 1)
        self.weekly_totals = (
            self.weeks.counts(self.facts.seconds) if self.weeks else np.zeros(1, int)
        )
        self._by_theme = np.argsort(self._all_facts.themes, kind="stable")
        self._themes = self._all_facts.themes[self._by_theme]

    @classmethod
    def for_workspace(cls, workspace: Workspace) -> "Breakdown":
        return cls(Selection(workspace, Options()))

    def theme(self, theme: Theme) -> GroupStats:
        leaves = self.tree.leaves(theme.pk)
        starts = np.searchsorted(self._themes, leaves, "left")
        ends = np.searchsorted(self._themes, leaves, "right")
        spans = zip(starts, ends, strict=True)
        rows = np.concatenate([self._by_theme[:0], *(self._by_theme[a:b] for a, b in spans)])
        return GroupStats(theme, self._collapse_duplicates(self._all_facts.where(rows)), self)

    def themes(self, broad: bool = False, hidden: bool = False) -> list[GroupStats]:
        """Lists the themes that have records, largest first.

        Repeats do not lift one, and remarks with no detail come last.
        """
        listed = [t for t in self.tree.listed(broad) if self.tree.is_hidden(t.pk) == hidden]
        found = [(theme, self.theme(theme)) for theme in listed]
        found.sort(
            key=lambda pair: (pair[0].is_filler, -pair[1].size * pair[0].variety, pair[0].pk)
        )
        return [subject for _, subject in found if subject.size]

    def topic(self, topic: Topic) -> GroupStats:
        tagged = topic.tags.filter(likelihood__gte=Tag.MATCH).values_list("feedback", flat=True)
        keep = np.isin(self._all_facts.records, np.fromiter(tagged, np.int64))
        return GroupStats(topic, self._collapse_duplicates(self._all_facts.where(keep)), self)

    def topics(self) -> list[GroupStats]:
        return [self.topic(topic) for topic in self.workspace.topics.order_by("name")]

    def watched(self) -> list[GroupStats]:
        return [
            s for s in self.themes() if not getattr(s.group, "is_filler", False)
        ] + self.topics()

    def spiking(self, subjects: list[GroupStats]) -> list[GroupStats]:
        if not subjects:
            return []
        stands_out = anomalies.spikes(np.array([s.weeks for s in subjects]), self.weekly_totals)
        return [subject for subject, is_spike in zip(subjects, stands_out, strict=True) if is_spike]

    def rising(self, subjects: list[GroupStats]) -> list[GroupStats]:
        """Lists those that grew in the last week. The bar is lower than a spike's."""
        now, before = self.weekly_totals[-1], self.weekly_totals[:-1].sum()
        grown = [s for s in subjects if before and s.this_week >= max(3, 1.3 * s.expected)]
        odds = [
            anomalies.fisher_p_value(s.this_week, now, s.weeks[:-1].sum(), before) for s in grown
        ]
        return [grown[place] for place in np.argsort(odds) if odds[place] < 0.02]

    def quotes(self, subjects: list[GroupStats], limit: int) -> dict[int, list[Feedback]]:
        """Returns each theme's typical records within the selection, or else any of its records."""
        wanted = {}
        for subject in subjects:
            members = subject.facts.records
            typical = np.array(getattr(subject.group, "quotes", []), np.int64)
            chosen = typical[np.isin(typical, members)].tolist() or members[-limit:].tolist()
            wanted[subject.group.pk] = chosen[:limit]
        records = self.workspace.feedback.in_bulk([pk for ids in wanted.values() for pk in ids])
        return {
            pk: [records[each] for each in ids if each in records] for pk, ids in wanted.items()
        }

    def _collapse_duplicates(self, own: Facts) -> Facts:
        """Drops duplicates within these records, as their list in search does."""
        if not self._collapses:
            return own
        kept = duplicates.collapse(deployments.active(self.workspace), own.records)
        return own.where(np.isin(own.records, list(kept)))


def load_facts(selection: Selection) -> Facts:
    workspace, options = selection.workspace, replace(selection.options, top_k=0, offset=0)
    last_run = workspace.runs.values_list("id", "state").order_by("id").last()
    key = str(hash(repr((workspace.pk, options, selection.text, last_run))))
    if (found := caches["process"].get(key)) is None:
        found = facts.load(selection.records())
        if len(found.records) >= CACHED_FROM and not options.filters and not selection.text:
            caches["process"].set(key, found, 60)
    return Facts(*found)
