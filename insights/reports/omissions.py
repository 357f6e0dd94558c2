"""Filters for the records that a report warns of: spam, non-answers, and those with no date."""

import numpy as np

from core.arrays import Ids, union
from feedback.extracts.facts import Facts
from feedback.filter_types import Grouping
from insights.models import Theme
from insights.themes.membership import Members

SPAM, NON_ANSWER = Theme.Aside.SPAM.value, Theme.Aside.NON_ANSWER.value
NOISE = {SPAM: "spam", NON_ANSWER: "non-answers"}


def noise(members: Members, kind: str) -> Ids:
    """Returns the records that are spam, or non-answers, in order."""
    tree = members.tree
    found = [members.mentions(pk) for pk in tree.themes if tree.shown_as(pk).aside == kind]
    if kind == NON_ANSWER:  # "Nothing. But it was cold" does answer.
        return union(own["records"][own["is_whole"]] for own in found)
    return union(own["records"] for own in found)


def _only(facts: Facts, kind: str) -> Facts:
    return facts.among(noise(Members(facts.workspace_id), kind))


def _without(facts: Facts, kind: str) -> Facts:
    return facts.without(noise(Members(facts.workspace_id), kind))


_KINDS = f"({'|'.join(NOISE)})"
FILTERS = {
    "only": Grouping(
        "spam or non-answer: only such records.", _KINDS, _only, lambda _, k: f"Only {NOISE[k]}"
    ),
    "without": Grouping(
        "spam, non-answer, or both with a comma between: leaves such records out.",
        _KINDS,
        _without,
        lambda _, kind: f"Without {NOISE[kind]}",
    ),
    "dated": Grouping(
        "yes or no: records that have a date, or that have none.",
        "(yes|no)",
        lambda facts, value: facts.where(np.isnan(facts.seconds) == (value == "no")),
        lambda _, value: "With no date" if value == "no" else "With a date",
    ),
}
