"""Renames, hides and merges themes."""

from collections.abc import Mapping
from typing import Any

from core.database import writing
from core.errors import Refused
from insights.models import Theme


class CannotMerge(Refused):
    """The target is not another theme of the same level."""


def edit_theme(theme: Theme, changes: Mapping[str, Any]) -> None:
    """Sets any of `given_label`, `is_hidden` and `merged_into`, which is an id or None."""
    with writing(theme.workspace_id):
        target_id = changes.get("merged_into")
        if target_id is not None:
            target = _merge_target(theme, target_id)
            # No chains, so that one step always reaches the theme that is shown.
            theme.merged.update(merged_into=target)
        theme.workspace.themes.filter(pk=theme.pk).update(**changes)


def _merge_target(theme: Theme, pk: int) -> Theme:
    peers = theme.workspace.themes.filter(is_broad=theme.is_broad, merged_into=None)
    if target := peers.exclude(pk=theme.pk).filter(pk=pk).first():
        return target
    raise CannotMerge("Choose another theme of the same level.")
