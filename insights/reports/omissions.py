"""Filters for the records that a report warns of: spam, non-answers, and those with no date."""

from django.db.models import Q
from django.db.models.functions import Length

from feedback.filter_types import Grouping
from insights.models import Mention, Theme

SPAM, NON_ANSWER = Theme.Aside.SPAM.value, Theme.Aside.NON_ANSWER.value
NOISE = {SPAM: "spam", NON_ANSWER: "non-answers"}
# A statement may end this many characters before its text, which has some punctuation left.
TRAILING = 3


def noise(workspace_id: int, kind: str) -> Q:
    """Returns the condition that a record is spam, or a non-answer."""
    is_such = Q(aside=kind, merged_into=None) | Q(merged_into__aside=kind)
    themes = Theme.objects.filter(is_such, workspace=workspace_id)
    mentions = Mention.objects.filter(theme__in=themes)
    if kind == NON_ANSWER:  # "Nothing. But it was cold" does answer.
        mentions = mentions.filter(start=0, end__gte=Length("feedback__text") - TRAILING)
    return Q(pk__in=mentions.values("feedback"))


_KINDS = f"({'|'.join(NOISE)})"
FILTERS = {
    "only": Grouping(
        "spam or non-answer: only such records.", _KINDS, noise, lambda _, k: f"Only {NOISE[k]}"
    ),
    "without": Grouping(
        "spam, non-answer, or both with a comma between: leaves such records out.",
        _KINDS,
        lambda workspace_id, kind: ~noise(workspace_id, kind),
        lambda _, kind: f"Without {NOISE[kind]}",
    ),
    "dated": Grouping(
        "yes or no: records that have a date, or that have none.",
        "(yes|no)",
        lambda _, value: Q(submitted_at__isnull=value == "no"),
        lambda _, value: "With no date" if value == "no" else "With a date",
    ),
}
