"""Says which records and statements are in which themes. Every number and list comes from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Length
from django.utils.functional import cached_property

from core import ids
from core.arrays import Ids, union
from core.sql import fetch
from feedback.extracts.extract import Columns, Extract, Snapshot
from feedback.models import Feedback
from insights.models import Mention, Tag, Theme
from insights.themes.tree import Sources, Tree

# A statement may end this many characters before its text, which has some punctuation left.
TRAILING = 3
# Of a record in a theme or a topic: how well its best statement fits, that one's span, and where
# its first begins.
SHARED_COLUMNS = {"fit": "<f8", "start": "<u4", "end": "<u4", "first": "<u4"}


def _read_mentions(records: QuerySet[Feedback]) -> Iterator[tuple[Any, ...]]:
    # An edit of the text deletes its mentions, so this is never out of date.
    lengths = dict(records.values_list("id", Length("text")))
    mentions = Mention.objects.filter(feedback__in=records)
    spans = defaultdict(list)
    wanted = mentions.values_list("theme", "feedback", "fit", "start", "end")
    for theme, record, *span in fetch(*wanted.query.sql_with_params()):
        spans[theme, record].append(span)
    for (theme, record), own in spans.items():
        first, end = min(span[1:] for span in own)
        is_whole = first == 0 and end >= lengths.get(record, 0) - TRAILING
        yield theme, record, *max(own), first, is_whole


def _read_tags(records: QuerySet[Feedback]) -> Iterator[tuple[Any, ...]]:
    start, end = (Coalesce(name, Value(0)) for name in ["start", "end"])
    tags = Tag.objects.filter(feedback__in=records)
    for *row, first, last in tags.values_list("topic", "feedback", "likelihood", start, end):
        yield *row, first, last, first


MENTIONS = Extract("mentions", Mention, SHARED_COLUMNS | {"is_whole": "?"}, _read_mentions)
TAGS = Extract("tags", Tag, SHARED_COLUMNS, _read_tags)


class Members:
    """The records of a workspace's themes and topics, as they are when first asked for."""

    def __init__(self, workspace_id: int) -> None:
        self._workspace_id = workspace_id
        self._in_theme: dict[int, Ids] = {}

    @cached_property
    def tree(self) -> Tree:
        return Tree(self._workspace_id)

    def in_theme(self, pk: int) -> Ids:
        """Returns the theme's records, in order."""
        if pk not in self._in_theme:
            parts = [own["records"] for own in self.rows(self.tree.sources(pk))]
            self._in_theme[pk] = parts[0] if len(parts) == 1 else union(parts)
        return self._in_theme[pk]

    def in_topic(self, pk: int, theme_id: int | None) -> Ids:
        """Returns the topic's records, in order. One that follows a theme has that theme's."""
        if theme_id and theme_id in self.tree.themes:
            return self.in_theme(theme_id)
        records: Ids = self._matches(pk)["records"]
        return records

    def rows(self, sources: Sources) -> list[Columns]:
        """Returns the `records` and the SHARED_COLUMNS of each of the sources."""
        return [*map(self.mentions, sources.themes), *map(self._matches, sources.topics)]

    def mentions(self, theme_id: int) -> Columns:
        return self._mentions.rows(theme_id)

    def tags(self, topic_id: int) -> Columns:
        """Returns all of a topic's tags, also those that are too unlikely to count."""
        return self._tags.rows(topic_id)

    def _matches(self, topic_id: int) -> Columns:
        tags = self.tags(topic_id)
        counts = tags["fit"] >= Tag.MATCH
        return {name: column.compress(counts) for name, column in tags.items()}

    @cached_property
    def _mentions(self) -> Snapshot:
        return MENTIONS.of(self._workspace_id)

    @cached_property
    def _tags(self) -> Snapshot:
        return TAGS.of(self._workspace_id)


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
