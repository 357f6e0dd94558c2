"""Keeps the labels of themes and issues to phrases that some record still has."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from feedback import filters
from feedback.signals import Removal
from insights.algorithms.phrases import NO_LABEL
from insights.models import Issue, Theme
from search.index import words
from search.query import keywords
from workspaces.models import Workspace


def on_text_removed(removal: Removal, **_: Any) -> None:
    issues = Issue.objects.filter(workspace=removal.workspace_id)
    themes = Theme.objects.filter(workspace=removal.workspace_id, aside="")
    if removal.records:
        issues.filter(records=None).delete()
    labels: list[tuple[Any, str, str]] = [
        (issues, "label", label) for label in issues.values_list("label", flat=True)
    ]
    labels += [(themes, "found_label", t) for t in themes.values_list("found_label", flat=True)]
    if not labels:
        return
    removed = {word for text in removal.texts for word in keywords.words(text.replace("_", " "))}
    is_held = phrase_checker(removal.workspace_id)
    for rows, field, label in labels:
        kept = prune(label, lambda part: not removed >= set(keywords.words(part)) or is_held(part))
        if kept != label:
            rows.filter(**{field: label}).update(**{field: kept})


def phrase_checker(workspace_id: int) -> Callable[[str], bool]:
    """Returns a test of whether a phrase is in one of the workspace's records or categories."""

    @cache
    def categories() -> str:
        names = filters.values_in_use(Workspace(workspace_id), "category", 10_000)
        return "\n".join(names).replace("_", " ").lower()

    return cache(lambda part: words.is_held(workspace_id, part) or part.lower() in categories())


def prune(label: str, is_held: Callable[[str], bool]) -> str:
    """Drops the phrases of a label that fail the test."""
    parts = re.split("[,:] ", label)
    kept = [part for part in parts if label == NO_LABEL or is_held(part)]
    return label if kept == parts else ", ".join(kept).capitalize() or NO_LABEL
