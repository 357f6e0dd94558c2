"""Says which records and statements are in which themes. Every number and list comes from here."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from django.db.models import Q, QuerySet

from core import ids
from core.arrays import Ids
from core.sql import fetch
from insights.models import Mention, Tag, Theme
from insights.themes.tree import Sources, Tree


def condition(workspace_id: int, theme_id: int) -> Q:
    """Returns the condition that a record is in a theme."""
    return in_any(Tree(workspace_id).sources(theme_id))


def in_any(sources: Sources) -> Q:
    """Returns the condition that a record mentions one of the themes, or matches a topic."""
    themes, topics = sources
    found = Q(pk__in=Mention.objects.filter(theme__in=themes or [0]).values("feedback"))
    return found | Q(pk__in=matches(topics).values("feedback")) if topics else found


class Members:
    """The records of a workspace's themes and topics, each read once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._read: dict[tuple[str, int], Ids] = {}

    def in_theme(self, pk: int) -> Ids:
        """Returns the theme's records, in order."""
        themes, topics = self.tree.sources(pk)
        parts = [self._records(Mention, "theme_id", each) for each in themes]
        return np.unique(np.concatenate([ids.NONE, *parts, *map(self.in_topic, topics)]))

    def in_topic(self, pk: int) -> Ids:
        return self._records(Tag, f"likelihood >= {Tag.MATCH} AND topic_id", pk)

    def _records(self, model: type[Mention | Tag], column: str, pk: int) -> Ids:
        if (column, pk) not in self._read:
            sql = f"SELECT feedback_id AS id FROM {model._meta.db_table} WHERE {column} = %s"
            self._read[column, pk] = ids.from_sql(sql, [pk])
        return self._read[column, pk]


def themes_by_record(tree: Tree, records: Iterable[int]) -> dict[int, list[Theme]]:
    """Returns each record's fine themes, in the order in which it speaks of them."""
    found: dict[int, dict[int, Theme]] = defaultdict(dict)
    for record, _, _, theme in statements(tree, records):
        found[record][theme.pk] = theme
    return {record: list(themes.values()) for record, themes in found.items()}


def themes_by_start(tree: Tree, record: int) -> dict[int, Theme]:
    """Returns the fine theme of each of a record's statements that has one, by where it starts."""
    return {start: theme for _, start, _, theme in statements(tree, [record])}


def statements(tree: Tree, records: Iterable[int]) -> list[tuple[int, int, int, Theme]]:
    """Returns the record, start, end and fine theme of each statement that has a theme.

    One that a taught theme has taken in comes twice, and then with that theme last.
    """
    these = {"feedback__in": ids.subquery(records)}
    mentions = Mention.objects.filter(**these).values_list("feedback", "start", "end", "theme")
    shown = {pk: tree.shown_as(pk) for pk in tree.themes}
    untaught = {pk: t for pk, t in shown.items() if not {pk, t.pk} & tree.taught.keys()}
    rows = [
        (record, start, end, untaught[pk])
        for record, start, end, pk in sorted(fetch(*mentions.query.sql_with_params()))
        if pk in untaught
    ]
    if fine := {topic: pk for pk, topic in tree.taught.items() if _counts(tree, pk)}:
        tags = matches(list(fine)).filter(**these).order_by("likelihood")
        rows += [
            (record, start or 0, end or 0, tree.shown_as(fine[topic]))
            for record, start, end, topic in tags.values_list("feedback", "start", "end", "topic")
        ]
    return rows


def _counts(tree: Tree, pk: int) -> bool:
    """Tells whether a taught theme is a fine one, and not within another that has been taught."""
    shown = tree.shown_as(pk)
    return not shown.is_broad and (shown.pk == pk or shown.pk not in tree.taught)


def matches(topics: Iterable[int]) -> QuerySet[Tag]:
    """Returns the tags that count, of these topics."""
    return Tag.objects.filter(topic__in=topics, likelihood__gte=Tag.MATCH)
