"""Picks the statements that stand for a theme or a topic."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from core import ids
from core.arrays import Ids
from feedback.models import Feedback
from insights.models import Mention
from insights.themes import membership
from insights.themes.tree import Sources
from search.query import keywords
from workspaces.models import Workspace

# Quotes are chosen among so many of a group's records: those that were stored last.
RECORDS = 200
# So many statements are read for each quote, since some repeat another.
SPARE = 3
MAX_SHARED_WORDS = 0.6


class Quote(NamedTuple):
    record: Feedback
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.record.full_text[self.start : self.end].strip()


class _Candidate(NamedTuple):
    fit: float
    record: int
    start: int | None
    end: int | None


def pick(
    workspace: Workspace, groups: Mapping[int, tuple[Sources, Ids]], limit: int
) -> dict[int, list[Quote]]:
    """Returns typical statements of each group, from its given records. None repeats another."""
    latest = {key: records[-RECORDS:] for key, (_, records) in groups.items()}
    these = {"feedback__in": ids.subquery(np.unique(np.concatenate([ids.NONE, *latest.values()])))}
    span = "feedback", "start", "end"
    by_theme, by_topic = defaultdict(list), defaultdict(list)
    for theme, *row in Mention.objects.filter(**these).values_list("theme", "fit", *span):
        by_theme[theme].append(_Candidate(*row))
    topics = {pk for sources, _ in groups.values() for pk in sources.topics}
    tags = membership.matches(topics).filter(**these)
    for topic, *row in tags.values_list("topic", "likelihood", *span):
        by_topic[topic].append(_Candidate(*row))
    best = {}
    for key, (sources, _) in groups.items():
        own = set(latest[key].tolist())
        found = [each for pk in sources.themes for each in by_theme[pk] if each.record in own]
        found += [each for pk in sources.topics for each in by_topic[pk] if each.record in own]
        found.sort(key=lambda each: (-each.fit, -each.record))
        best[key] = found[: 1 + SPARE * (limit - 1)]
    records = workspace.feedback.in_bulk({each.record for found in best.values() for each in found})
    return {key: _varied(found, records)[:limit] for key, found in best.items()}


def _varied(candidates: list[_Candidate], records: dict[int, Feedback]) -> list[Quote]:
    chosen: list[tuple[Quote, set[str]]] = []
    for each in candidates:
        if record := records.get(each.record):
            quote = Quote(record, each.start or 0, each.end or len(record.full_text))
            words = set(keywords.words(quote.text))
            if not any(
                other.record == record or len(words & seen) >= MAX_SHARED_WORDS * len(words | seen)
                for other, seen in chosen
            ):
                chosen.append((quote, words))
    return [quote for quote, _ in chosen]
