"""Gathers the fine themes of each tone into broad ones."""

from collections import defaultdict
from typing import Any

import numpy as np

from core.arrays import Ids, Vectors
from insights.algorithms import communities, continuity
from insights.labels import SEPARATOR
from insights.models import Theme
from insights.themes.tree import Tree
from workspaces.models import Workspace

# A broad theme is named after so many of its largest parts.
NAMED_AFTER = 2


def arrange(workspace: Workspace, vectors: Vectors, words: Any, anchored: Ids) -> set[int]:
    """Gives each theme that has anchors a parent, unless it is set aside. Returns the parents.

    One that a person has edited keeps its parts, and a hidden one gains none.
    """
    tree, rows = Tree(workspace.pk), np.flatnonzero(anchored)
    if not len(rows):
        return set()
    names, places, sizes = np.unique(anchored[rows], return_inverse=True, return_counts=True)
    profiles, edited = communities.profiles(vectors[rows], words[rows], places), tree.edited()
    by_tone = defaultdict(list)
    for place in np.argsort(-sizes, kind="stable").tolist():
        theme = tree.themes[int(names[place])]
        if not theme.aside or theme.parent_id in edited:
            by_tone[theme.tone].append(place)
    workspace.themes.exclude(aside="").exclude(parent__in=edited).update(parent=None)
    parts: dict[tuple[str, int], list[Theme]] = defaultdict(list)
    for tone, chosen in by_tone.items():
        themes = [tree.themes[pk] for pk in names[chosen].tolist()]
        earlier = np.array([_parent(tree, theme, edited) for theme in themes])
        is_free = np.array([not (pk and tree.shown_as(pk).is_hidden) for pk in earlier.tolist()])
        parents = earlier.copy()
        if is_free.any():
            found = communities.broad(profiles[chosen][is_free])
            carried = continuity.carried_over(earlier[is_free], found, edited)
            parents[is_free] = np.where(
                np.isin(earlier[is_free], list(edited)), earlier[is_free], carried
            )
        for theme, parent in zip(themes, parents.tolist(), strict=True):
            parts[tone if parent < 0 else "", parent].append(theme)
    return {_store(tree.themes.get(parent), own) for (_, parent), own in parts.items()}


def _parent(tree: Tree, theme: Theme, edited: set[int]) -> int:
    """Returns the parent that a theme could stay with, or 0."""
    if not (pk := theme.parent_id):
        return 0
    return pk if pk in edited or tree.themes[pk].tone in ("", theme.tone) else 0


def _store(parent: Theme | None, parts: list[Theme]) -> int:
    parent = parent or Theme(workspace=parts[0].workspace, is_broad=True)
    shown = [part for part in parts if not part.is_hidden and not part.merged_into_id] or parts
    parent.tone = shown[0].tone
    parent.found_label = SEPARATOR.join(
        part.given_label or part.found_label for part in shown[:NAMED_AFTER]
    )
    parent.save()
    Theme.objects.filter(pk__in=[part.pk for part in parts]).update(parent=parent)
    return parent.pk
