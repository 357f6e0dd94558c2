"""Each theme and topic with its records among some selection, and the figures that follow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.core.cache import caches
from django.db.models import Count, Max

from core.arrays import Ids
from insights import facts, quotes
from insights.algorithms import anomalies
from insights.facts import Facts
from insights.models import Theme, Topic
from insights.quotes import Quote
from insights.themes.membership import Members
from insights.themes.tree import Sources, Tree
from insights.trends.periods import Periods
from search.index import counters
from search.query.options import Options
from search.query.selection import Selection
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

    @property
    def impact(self) -> float | None:
        """The mean rating of all records, less the mean of those that are not in this group."""
        (total, count), (own_total, own_count) = (
            self.breakdown.rating_totals,
            _rating_totals(self.facts),
        )
        if own_count >= count:
            return None
        return round(total / count - (total - own_total) / (count - own_count), 4)

    @property
    def is_set_aside(self) -> bool:
        return isinstance(self.group, Theme) and self.group.is_filler

    @cached_property
    def trend(self) -> list[int]:
        periods = self.breakdown.periods
        return list(periods.counts(self.facts.seconds).tolist()) if periods else []

    @cached_property
    def levels(self) -> list[int]:
        """The trend for a sparkline, in which a partial period is no dip."""
        periods = self.breakdown.periods
        return periods.levels(self.facts.seconds) if periods else []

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
        self._selection = selection
        self._all_facts = load_facts(
            replace(selection, options=replace(selection.options, collapse=False))
        )
        self.facts = facts.folded(self._selection, self._all_facts)
        self.tree = Tree(self.workspace.pk)
        periods = Periods.covering(self.facts.seconds, max_periods=TREND_PERIODS)
        self.periods = periods and periods.under(self.workspace, selection.options.filters)
        self.weeks = Periods.covering(self.facts.seconds, "week", EARLIER_WEEKS + 1)
        self.weekly_totals = (
            self.weeks.counts(self.facts.seconds) if self.weeks else np.zeros(1, int)
        )
        self.members = Members(self.tree)

    @classmethod
    def for_workspace(cls, workspace: Workspace) -> "Breakdown":
        return cls(Selection(workspace, Options()))

    def theme(self, theme: Theme) -> GroupStats:
        return self._stats(theme, self.members.in_theme(theme.pk))

    def themes(self, broad: bool = False, hidden: bool = False) -> list[GroupStats]:
        """Lists the themes that have records, largest first. Those set aside come last."""
        listed = [t for t in self.tree.listed(broad) if self.tree.is_hidden(t.pk) == hidden]
        found = [subject for theme in listed if (subject := self.theme(theme)).size]
        return sorted(found, key=lambda each: (each.is_set_aside, -each.size, each.group.pk))

    def topic(self, topic: Topic) -> GroupStats:
        """Returns a topic's figures. One that follows a theme has that theme's records."""
        if topic.theme_id and topic.theme_id in self.tree.themes:
            return self._stats(topic, self.members.in_theme(topic.theme_id))
        return self._stats(topic, np.sort(self.members.in_topic(topic.pk)))

    def topics(self) -> list[GroupStats]:
        return [self.topic(topic) for topic in self.workspace.topics.order_by("name")]

    def watched(self) -> list[GroupStats]:
        """Lists the fine themes and the topics. A theme that is followed is there as its topic."""
        topics = self.topics()
        followed = {getattr(each.group, "theme_id", None) for each in topics}
        themes = [each for each in self.themes() if each.group.pk not in followed]
        return [each for each in themes if not each.is_set_aside] + topics

    def spiking(self, subjects: list[GroupStats]) -> list[GroupStats]:
        if not subjects:
            return []
        stands_out = anomalies.spikes(np.array([s.weeks for s in subjects]), self.weekly_totals)
        return [subject for subject, is_spike in zip(subjects, stands_out, strict=True) if is_spike]

    def quotes(self, subjects: list[GroupStats], limit: int) -> dict[int, list[Quote]]:
        """Returns typical statements within the selection, by id. Pass only themes, or topics."""
        groups = {s.group.pk: (self._sources(s.group), s.facts.records) for s in subjects}
        return quotes.pick(self.workspace, groups, limit)

    @cached_property
    def rating_totals(self) -> tuple[float, int]:
        """The sum of the selection's ratings, and how many there are."""
        return _rating_totals(self.facts)

    def _sources(self, group: Theme | Topic) -> Sources:
        theme_id = group.pk if isinstance(group, Theme) else group.theme_id
        return self.tree.sources(theme_id) if theme_id else Sources([], [group.pk])

    def _stats(self, group: Theme | Topic, records: Ids) -> GroupStats:
        return GroupStats(
            group, facts.folded(self._selection, self._all_facts.among(records)), self
        )


def _rating_totals(own: Facts) -> tuple[float, int]:
    return float(np.nansum(own.ratings)), int(np.count_nonzero(~np.isnan(own.ratings)))


def load_facts(selection: Selection) -> Facts:
    workspace, options = selection.workspace, selection.options
    if options.filters or options.collapse or selection.text:
        return facts.load(selection.records())
    # These change whenever a record is added, edited or deleted.
    now = workspace.feedback.aggregate(Count("id"), Max("id")), counters.edits(workspace.pk)
    key = str(hash(repr((workspace.pk, now))))
    if (found := caches["process"].get(key)) is None:
        found = facts.load(selection.records())
        if len(found.records) >= CACHED_FROM:
            caches["process"].set(key, found, 60)
    return Facts(*found)
