"""Finds the words that a deletion or an edit has taken out of a workspace altogether."""

from functools import cache
from typing import Any

from django.db.models import Q

from feedback.importing import traces
from feedback.models import Feedback
from feedback.signals import Removal
from search.index import words
from search.query import keywords

# A shorter number is as likely to be a quantity, or another customer's.
LONG_NUMBER = 7


def on_text_removed(removal: Removal, **_: Any) -> None:
    """Remove, from what imports keep, the identifying words that no record has any more."""
    if not removal.for_good or not traces.may_exist(removal.workspace_id):
        return
    removed = {word for text in removal.texts for word in keywords.words(text)}
    identifying = set(filter(_is_identifying, removed))
    records = Feedback.objects.filter(workspace=removal.workspace_id)

    @cache
    def is_lost(word: str) -> bool:
        in_fields = Q(metadata__icontains=word) | Q(category__icontains=word)
        return not (words.is_held(removal.workspace_id, word) or records.filter(in_fields).exists())

    def lost_words(text: str) -> list[str]:
        return list(filter(is_lost, identifying.intersection(keywords.words(text))))

    if identifying or removal.records:
        traces.remove(removal, identifying, lost_words)


def _is_identifying(word: str) -> bool:
    """Return whether a word could identify one person, as a name or an order number does."""
    if word.isdecimal():
        return len(word) >= LONG_NUMBER
    return len(word) >= (3 if word.isascii() else 2) and not keywords.is_common(word)
