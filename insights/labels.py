"""Keeps the labels of themes and issues to phrases that some record still has."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from feedback.signals import Removal
from insights.algorithms.phrases import NO_LABEL
from insights.models import Issue, Theme
from insights.themes.sorter import GATHERERS
from insights.topics.edits import copy_labels
from search.index import words
from search.index.spaces import Space
from search.query import keywords

SEPARATOR = "; "


def on_text_removed(removal: Removal, **_: Any) -> None:
    issues = Issue.objects.filter(workspace=removal.workspace_id)
    if removal.records:
        issues.filter(records=None).delete()
    themes = Theme.objects.filter(workspace=removal.workspace_id).exclude(found_label__in=GATHERERS)
    issue_labels = list(issues.values_list("id", "label"))
    theme_labels = list(themes.values_list("id", "found_label", "spare_labels"))
    if not issue_labels and not theme_labels:
        return
    removed = {word for text in removal.texts for word in keywords.words(text)}
    is_held = phrase_checker(removal.workspace_id)

    def stays(phrase: str) -> bool:
        return not removed >= set(keywords.words(phrase)) or is_held(phrase)

    for pk, label in issue_labels:
        if (kept := prune(label, stays)) != label:
            issues.filter(pk=pk).update(label=kept)
    for pk, label, spare in theme_labels:
        left = [each for each in [prune(label, stays), *filter(stays, spare)] if each != NO_LABEL]
        if (left := left or [NO_LABEL]) != [label, *spare]:
            themes.filter(pk=pk).update(found_label=left[0], spare_labels=left[1:])
    copy_labels(removal.workspace_id)


def phrase_checker(workspace_id: int) -> Callable[[str], bool]:
    """Returns a test of whether a phrase is in one of the workspace's records."""
    return cache(lambda phrase: words.is_held(workspace_id, phrase))


def checker_since(space: Space) -> Callable[[str], bool]:
    """Returns a test of whether a phrase that was read after `space` was is still in a record.

    The word index is asked only if a statement has gone since, for it lags behind a large import.
    """
    now = Space(space.deployment)
    if now.turnover - now.size == space.turnover - space.size:
        return lambda _: True
    return phrase_checker(space.deployment.workspace_id)


def prune(label: str, is_held: Callable[[str], bool]) -> str:
    """Drops the phrases of a label that fail the test."""
    parts = re.split("[,:;] ", label)
    kept = [part for part in parts if part == NO_LABEL or is_held(part)]
    return label if kept == parts else SEPARATOR.join(kept) or NO_LABEL
