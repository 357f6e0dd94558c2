"""Renames, hides, restores and merges themes."""

from collections.abc import Mapping
from typing import Any

from core.database import writing
from core.errors import Refused
from insights.labels import SEPARATOR
from insights.models import Theme
from insights.themes.tree import Tree
from insights.topics.edits import copy_labels
from workspaces.models import Workspace


class CannotMerge(Refused):
    """The target is not another theme of the same level."""


def edit_theme(theme: Theme, changes: Mapping[str, Any]) -> None:
    """Sets any of `given_label`, `is_hidden`, `is_filler` and `merged_into`, an id or None."""
    fields = dict(changes)
    with writing(theme.workspace_id):
        if (target_id := fields.get("merged_into")) is not None:
            target = _merge_target(theme, target_id)
            # No chains, so that one step always reaches the theme that is shown.
            theme.merged.update(merged_into=target)
        if (is_filler := fields.pop("is_filler", theme.is_filler)) != theme.is_filler:
            if theme.is_broad:
                raise Refused("Set aside its themes one by one, or hide it.")
            fields |= {"aside": Theme.Aside.VAGUE if is_filler else "", "is_shaped": True}
            fields["parent"] = None
        theme.workspace.themes.filter(pk=theme.pk).update(**fields)
        former = theme.given_label or theme.found_label
        theme.refresh_from_db()
        _rename_in_parent(theme, former)
        if fields.keys() - {"given_label"}:
            recount_followed(theme.workspace)
        else:
            copy_labels(theme.workspace_id)


def recount_followed(workspace: Workspace) -> None:
    """Has the topics that follow a theme counted again, since its statements may have changed."""
    copy_labels(workspace.pk)
    workspace.topics.exclude(theme=None).update(version=None)


def _rename_in_parent(theme: Theme, former: str) -> None:
    """Puts a theme's new name in its parent's, which is made of its parts'."""
    if parent := theme.parent:
        now, parts = theme.given_label or theme.found_label, parent.found_label.split(SEPARATOR)
        parent.found_label = SEPARATOR.join(now if part == former else part for part in parts)
        parent.save(update_fields=["found_label"])


def _merge_target(theme: Theme, pk: int) -> Theme:
    peers = theme.workspace.themes.filter(is_broad=theme.is_broad, merged_into=None)
    if not (target := peers.exclude(pk=theme.pk).filter(pk=pk).first()):
        raise CannotMerge("Choose another theme of the same level.")
    if target.pk in Tree(theme.workspace_id).taught:
        raise CannotMerge("That theme has been taught, so your answers decide what is in it.")
    if theme.workspace.topics.filter(theme=theme).exists():
        raise CannotMerge("This theme is followed. Stop following it first.")
    return target
