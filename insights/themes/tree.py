"""The hierarchy of a workspace's themes."""

from feedback.models import Feedback
from insights.models import Placement, Theme


class Tree:
    """A workspace's themes, with merges taken into account."""

    def __init__(self, workspace_id: int) -> None:
        themes = Theme.objects.filter(workspace=workspace_id).select_related("workspace")
        self.themes = themes.in_bulk()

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
        if pk not in self.themes:
            return []
        wanted = self.shown_as(pk)
        fine = [theme.pk for theme in self.themes.values() if not theme.is_broad]
        if not wanted.is_broad:
            return [each for each in fine if self.shown_as(each) is wanted]
        return [e for e in fine if self.parent_of(e) is wanted and not self.shown_as(e).is_hidden]

    def listed(self, broad: bool) -> list[Theme]:
        return [t for t in self.themes.values() if t.is_broad == broad and not t.merged_into_id]


def theme_of(record: Feedback) -> Theme | None:
    placed = Placement.objects.filter(pk=record.pk).values_list("theme", flat=True).first()
    return Tree(record.workspace_id).shown_as(placed) if placed else None
