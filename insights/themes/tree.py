"""The hierarchy of a workspace's themes."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from insights.models import Theme, Topic, TopicMark


class Sources(NamedTuple):
    """Where a theme's records come from."""

    themes: list[int]  # Fine ones, by their mentions.
    topics: list[int]  # Taught ones, by their tags.


class Tree:
    """A workspace's themes, with merges and teaching taken into account."""

    def __init__(self, workspace_id: int) -> None:
        self.workspace_id = workspace_id
        themes = Theme.objects.filter(workspace=workspace_id).prefetch_related("workspace")
        self.themes = themes.in_bulk()
        self._parts: dict[int, list[int]] = defaultdict(list)
        for theme in self.themes.values():
            if theme.merged_into_id:
                self._parts[theme.merged_into_id].append(theme.pk)
            elif not theme.is_hidden and (parent := self.parent_of(theme.pk)):
                self._parts[parent.pk].append(theme.pk)
        taught = Topic.objects.filter(
            Exists(TopicMark.objects.filter(topic=OuterRef("pk"))),
            workspace=workspace_id,
            theme__isnull=False,
            counted_revision__gt=1,
        )
        # By theme. Once it has been taught, a theme has its topic's records.
        self.taught: dict[int, int] = dict(taught.values_list("theme", "id"))

    def shown_as(self, pk: int) -> Theme:
        theme = self.themes[pk]
        return self.themes[theme.merged_into_id or theme.pk]

    def parent_of(self, pk: int) -> Theme | None:
        parent = self.shown_as(pk).parent_id
        return self.shown_as(parent) if parent else None

    def is_hidden(self, pk: int) -> bool:
        parent = self.parent_of(pk)
        return self.shown_as(pk).is_hidden or bool(parent and parent.is_hidden)

    def leaves(self, pk: int) -> list[int]:
        """Returns the fine themes that make up this one. A broad one leaves out hidden parts."""
        return self._sources(self.shown_as(pk).pk, {}).themes if pk in self.themes else []

    def sources(self, pk: int) -> Sources:
        """Returns the fine themes and the taught topics whose records this theme has."""
        if pk not in self.themes:
            return Sources([], [])
        return self._sources(self.shown_as(pk).pk, self.taught)

    def listed(self, broad: bool) -> list[Theme]:
        return [t for t in self.themes.values() if t.is_broad == broad and not t.merged_into_id]

    def named(self) -> list[Theme]:
        """Returns the themes that a report can list: fine ones, neither hidden nor set aside."""
        return [t for t in self.listed(broad=False) if not t.aside and not self.is_hidden(t.pk)]

    def edited(self) -> set[int]:
        """Returns the themes that a person has changed or follows."""
        topics = Topic.objects.filter(workspace=self.workspace_id, theme__isnull=False)
        found = set(topics.values_list("theme", flat=True))
        for theme in self.themes.values():
            if theme.merged_into_id:
                found |= {theme.pk, theme.merged_into_id}
            elif theme.given_label or theme.is_hidden or theme.is_shaped:
                found.add(theme.pk)
        return found

    def kept(self) -> set[int]:
        """Returns the edited themes and their parts. A refresh takes no statement from those."""
        edited = self.edited()
        return edited | {pk for pk, theme in self.themes.items() if theme.parent_id in edited}

    def _sources(self, pk: int, taught: dict[int, int]) -> Sources:
        if pk in taught:
            return Sources([], [taught[pk]])
        found = Sources([] if self.themes[pk].is_broad else [pk], [])
        for part in self._parts[pk]:
            themes, topics = self._sources(part, taught)
            found.themes.extend(themes)
            found.topics.extend(topics)
        return found
