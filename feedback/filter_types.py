"""The two ways to declare a filter: a `Filter` on a field of `Filters`, or a `Grouping`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Q
from rest_framework.fields import Field

from core import ids
from feedback.extracts import values
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from workspaces.models import Workspace

_OWN_COLUMNS = {field.name for field in Feedback._meta.concrete_fields if not field.is_relation}
_ON_ARRAYS: dict[str, Callable[[Facts, Any], Facts]] = {
    "category": lambda facts, text: values.having(facts, "category", [text]),
    "source": lambda facts, text: values.having(facts, "source", [text]),
    "language__in": lambda facts, texts: values.having(facts, "language", texts),
    "rating__gte": lambda facts, rating: facts.where(facts.ratings >= rating),
    "rating__lte": lambda facts, rating: facts.where(facts.ratings <= rating),
    "submitted_at__gte": lambda facts, moment: facts.where(facts.seconds >= moment.timestamp()),
    "submitted_at__lte": lambda facts, moment: facts.where(facts.seconds <= moment.timestamp()),
}


@dataclass(frozen=True)
class Filter:
    """One filter's parameter, its condition, and its control on the page."""

    label: str
    # Builds the serializer field, for the API, the page and the commands alike.
    parameter: Callable[[], Field[Any, Any, Any, Any]]
    # A lookup such as "rating__gte", or a function of the workspace and the value.
    condition: str | Callable[[Workspace, Any], Q]
    # The filter whose value this one's may not be under.
    range_start: str = ""
    # With `choices`, the page shows a list, and otherwise an input.
    choices: Callable[[Workspace], list[str]] | None = None
    input_type: str = "text"
    placeholder: str = ""
    # Neighbouring inputs with the same legend stand side by side under it.
    legend: str = ""
    # Promises that a function's verdict on a record changes only when that record's row does.
    reads_only_own_row: bool = False

    @property
    def is_stable(self) -> bool:
        """Whether a verdict on a record holds until the record is edited."""
        if isinstance(self.condition, str):
            return self.condition.split("__")[0] in _OWN_COLUMNS
        return self.reads_only_own_row

    def matching(self, workspace: Workspace, value: Any) -> Q:
        """Return the condition for this value."""
        if not isinstance(self.condition, str):
            return self.condition(workspace, value)
        if self.is_stable:
            return Q((self.condition, value))
        # A join would repeat a record for each of its related rows that matches.
        return Q(pk__in=workspace.feedback.filter(Q((self.condition, value))).values("pk"))

    def narrow(self, facts: Facts, value: Any) -> Facts:
        """Return those of the records that pass. Only an unusual condition asks the database."""
        workspace = Workspace(facts.workspace_id)
        match condition := self.matching(workspace, value):
            case Q(children=[(str(lookup), wanted)], negated=False) if lookup in _ON_ARRAYS:
                return _ON_ARRAYS[lookup](facts, wanted)
        return facts.among(np.sort(ids.from_queryset(workspace.feedback.filter(condition))))


@dataclass(frozen=True)
class Grouping:
    """A filter that a higher app provides, such as a theme."""

    help: str
    pattern: str  # Of one value, which is a text.
    narrow: Callable[[Facts, str], Facts]  # Gives those of the records that are in the group.
    describe: Callable[[int, str], str]  # Takes the workspace's id and the value.
    # Given several times, as by a link from a page that has it already, they all apply.
    is_repeatable: bool = True
    # Also takes some records' ids, and gives the span of the statement that puts each in the group.
    statements: Callable[[int, str, Sequence[int]], Mapping[int, tuple[int, int]]] | None = None

    @property
    def parameter_pattern(self) -> str:
        """The pattern of the whole parameter, whose values have commas between."""
        if self.is_repeatable:
            return f"^{self.pattern}(,{self.pattern}){{0,9}}$"
        return f"^{self.pattern}$"
