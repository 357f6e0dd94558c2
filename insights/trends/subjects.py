"""Each theme and topic with its records among some selection, and the figures that follow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.functional import cached_property

from core.arrays import Ids
from feedback.extracts.facts import Facts
from insights import quotes
from insights.algorithms import anomalies
from insights.models import Theme, Topic
from insights.quotes import Quote
from insights.themes.membership import Members
from insights.themes.tree import Sources
from insights.trends.periods import Periods
from search.query.options import Options
from search.query.selection import Selection
from workspaces.models import Workspace

TREND_PERIODS = 26
# The last week is held against so many before it.
EARLIER_WEEKS = 8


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
        return self.facts.size

    @property
    def share(self) -> float:
        return self.size / max(self.breakdown.facts.size, 1)

    @property
    def parent_id(self) -> int | None:
        parent = (
            self.breakdown.tree.parent_of(self.group.pk) if isinstance(self.group, Theme) else None
        )
        return parent.pk if parent else None

    @property
    def mean_rating(self) -> float | None:
        rated = self.facts.given_ratings
        return round(float(rated.mean()), 2) if len(rated) else None

    @property
    def impact(self) -> float | None:
        """The mean rating of all records, less the mean of those that are not in this group."""
        (total, count), own = self.breakdown.rating_totals, self.facts.given_ratings
        own_total, own_count = float(own.sum()), len(own)
        if own_count >= count:
            return None
        return round(total / count - (total - own_total) / (count - own_count), 4)

    @property
    def is_set_aside(self) -> bool:
        return isinstance(self.group, Theme) and self.group.is_filler

    @cached_property
    def trend(self) -> list[int]:
        periods = self.breakdown.periods
        return list(periods.counts(self.facts.times).tolist()) if periods else []

    @cached_property
    def levels(self) -> list[int]:
        """The trend for a sparkline, in which a partial period is no dip."""
        periods = self.breakdown.periods
        return periods.levels(self.facts.times) if periods else []

    @cached_property
    def weeks(self) -> Any:
        weeks = self.breakdown.weeks
        return weeks.counts(self.facts.times) if weeks else np.zeros(1, int)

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

    def __init__(self, selection: Selection, members: Members | None = None) -> None:
        self.workspace = selection.workspace
        self._selection = selection
        self._all_facts = selection.unfolded().facts
        self.facts = selection.fold(self._all_facts)
        self.members = members or Members(self.workspace.pk)
        self.tree = self.members.tree
        self._themes: dict[int, GroupStats] = {}

    @cached_property
    def periods(self) -> Periods | None:
        periods = Periods.covering(self.facts.times, max_periods=TREND_PERIODS)
        return periods and periods.under(self.workspace, self._selection.options.filters)

    @cached_property
    def weeks(self) -> Periods | None:
        return Periods.covering(self.facts.times, "week", EARLIER_WEEKS + 1)

    @cached_property
    def weekly_totals(self) -> Ids:
        return self.weeks.counts(self.facts.times) if self.weeks else np.zeros(1, int)

    @classmethod
    def for_workspace(cls, workspace: Workspace) -> "Breakdown":
        return cls(Selection(workspace, Options()))

    def theme(self, theme: Theme) -> GroupStats:
        if theme.pk not in self._themes:
            self._themes[theme.pk] = self._stats(theme, self.members.in_theme(theme.pk))
        return self._themes[theme.pk]

    def themes(self, broad: bool = False, hidden: bool = False) -> list[GroupStats]:
        """Lists the themes that have records, largest first. Those set aside come last."""
        listed = [t for t in self.tree.listed(broad) if self.tree.is_hidden(t.pk) == hidden]
        found = [subject for theme in listed if (subject := self.theme(theme)).size]
        return sorted(found, key=lambda each: (each.is_set_aside, -each.size, each.group.pk))

    def topic(self, topic: Topic) -> GroupStats:
        """Returns a topic's figures. One that follows a theme has that theme's records."""
        return self._stats(topic, self.members.in_topic(topic.pk, topic.theme_id))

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
        groups = {
            s.group.pk: (self.members.rows(self._sources(s.group)), s.facts) for s in subjects
        }
        return quotes.pick(self.workspace, groups, limit)

    @cached_property
    def rating_totals(self) -> tuple[float, int]:
        """The sum of the selection's ratings, and how many there are."""
        return float(self.facts.given_ratings.sum()), len(self.facts.given_ratings)

    def _sources(self, group: Theme | Topic) -> Sources:
        theme_id = group.pk if isinstance(group, Theme) else group.theme_id
        return self.tree.sources(theme_id) if theme_id else Sources([], [group.pk])

    def _stats(self, group: Theme | Topic, records: Ids) -> GroupStats:
        return GroupStats(group, self._selection.fold(self._all_facts.among(records)), self)
