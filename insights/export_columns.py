"""Each record's themes, topics and tone, as columns of an export."""

from collections import defaultdict
from collections.abc import Sequence

from core import ids
from feedback.exporting.columns import Reader
from insights.models import Mention, Tag
from insights.themes import membership
from insights.themes.tree import Sources, Tree
from search.models import Embedding
from search.registry import deployments
from search.statements.tone import TONES
from workspaces.models import Workspace


def _themes(workspace: Workspace) -> Reader:
    tree = Tree(workspace.pk)
    shown = {
        pk: theme.label
        for pk, theme in tree.themes.items()
        if not theme.aside and not tree.is_hidden(pk)
    }

    def read(records: Sequence[int]) -> dict[int, list[str]]:
        found = membership.themes_by_record(tree, records) if shown else {}
        return {pk: [shown[t.pk] for t in own if t.pk in shown] for pk, own in found.items()}

    return read


def _topics(workspace: Workspace) -> Reader:
    tree, topics = Tree(workspace.pk), workspace.topics.in_bulk()
    # The topics that have a record, if it mentions a theme or is tagged with a topic.
    by_theme, by_tag = defaultdict(list), defaultdict(list)
    for pk, topic in topics.items():
        sources = tree.sources(topic.theme_id) if topic.theme_id else Sources([], [pk])
        for theme in sources.themes:
            by_theme[theme].append(pk)
        for tagged in sources.topics:
            by_tag[tagged].append(pk)

    def read(records: Sequence[int]) -> dict[int, list[str]]:
        these = {"feedback__in": ids.subquery(records)}
        found: dict[int, set[int]] = defaultdict(set)
        # Looked up by record alone, or a large theme's rows would be read for every batch.
        if by_theme:
            for pk, theme in Mention.objects.filter(**these).values_list("feedback", "theme"):
                found[pk].update(by_theme.get(theme, ()))
        if by_tag:
            tags = Tag.objects.filter(**these, likelihood__gte=Tag.MATCH)
            for pk, tagged in tags.values_list("feedback", "topic"):
                found[pk].update(by_tag.get(tagged, ()))
        return {pk: sorted(topics[each].name for each in own) for pk, own in found.items()}

    return read


def _tones(workspace: Workspace) -> Reader:
    deployment = deployments.active(workspace)

    def read(records: Sequence[int]) -> dict[int, list[str]]:
        if not deployment:
            return {}
        own = Embedding.objects.filter(
            feedback__in=ids.subquery(records), version=deployment.version_id
        )
        found = defaultdict(list)
        for pk, number in own.values_list("feedback", "tone").distinct().order_by("tone"):
            if number is not None:
                found[pk].append(str(TONES[number]))
        return found

    return read


ALL = {"themes": _themes, "topics": _topics, "tone": _tones}
