"""Finds the statement by which each listed record is in a theme or a topic."""

from collections.abc import Sequence

from insights.models import Mention, Topic
from insights.themes import membership
from insights.themes.tree import Sources, Tree
from search.encoders.chunker import Span


def in_theme(workspace_id: int, value: str, records: Sequence[int]) -> dict[int, Span]:
    return _best_spans(Tree(workspace_id).sources(int(value)), records)


def in_topic(workspace_id: int, value: str, records: Sequence[int]) -> dict[int, Span]:
    if not (topic := Topic.objects.filter(workspace=workspace_id, pk=value).first()):
        return {}
    if topic.theme_id:
        return in_theme(workspace_id, str(topic.theme_id), records)
    return _best_spans(Sources([], [topic.pk]), records)


def _best_spans(sources: Sources, records: Sequence[int]) -> dict[int, Span]:
    span = "feedback", "start", "end"
    mentions = Mention.objects.filter(feedback__in=records, theme__in=sources.themes)
    tags = membership.matches(sources.topics).filter(feedback__in=records)
    # The best comes last, and replaces the others of its record.
    rows = [
        *mentions.order_by("fit", "-start").values_list(*span),
        *tags.order_by("likelihood").values_list(*span),
    ]
    return {pk: (start or 0, end) for pk, start, end in rows if end}
