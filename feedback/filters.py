"""Which records a request is about, before any ranking.

A filter is one field of `Filters`, or one entry that a higher app puts in `GROUPINGS`. The API,
the commands and the page's form all follow from that.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from django.db import connection
from django.db.models import Q, QuerySet

from core import ids
from core.arrays import Flags, Ids
from feedback.extracts import values
from feedback.extracts.facts import Facts
from feedback.filter_types import Filter, Grouping
from feedback.metadata import METADATA
from feedback.models import Feedback
from feedback.serializer_fields import EndOfDay, Label, Moment, rating_field
from workspaces.models import Workspace

LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3})([-_][A-Za-z0-9]+)*")

GROUPINGS: dict[str, Grouping] = {}


def values_in_use(workspace: Workspace, name: str, limit: int = 500) -> list[str]:
    """Return a column's distinct values in a workspace, in order.

    It hops along the column's index, where DISTINCT would read every record.
    """
    column = connection.ops.quote_name(name)
    after = f"SELECT min({column}) FROM feedback_feedback WHERE workspace_id = %s AND {column} >"
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH RECURSIVE hops(value) AS (
                SELECT ({after} '')
                UNION ALL SELECT ({after} value) FROM hops WHERE value IS NOT NULL
            ) SELECT value FROM hops WHERE value IS NOT NULL LIMIT %s""",
            [workspace.pk, workspace.pk, limit],
        )
        return [value for (value,) in cursor.fetchall()]


def languages_in_use(workspace: Workspace) -> list[str]:
    """Return the languages that the workspace's records state, without their regions."""
    return sorted({_without_region(tag) for tag in values_in_use(workspace, "language")})


def _spellings(workspace: Workspace, language: str) -> list[str]:
    """Return the workspace's tags for a language: for `en`, also `EN`, `en-US` and `en_GB`."""
    wanted = language.lower().replace("_", "-")
    tags = values_in_use(workspace, "language", 10_000)
    same = (tag for tag in tags if wanted in (_without_region(tag), tag.lower().replace("_", "-")))
    return [language, *same]


def _without_region(tag: str) -> str:
    found = LANGUAGE_TAG.fullmatch(tag)
    return found[1].lower() if found else tag


def _has_language(workspace: Workspace, language: str) -> Q:
    return Q(language__in=_spellings(workspace, language))


@dataclass(frozen=True, kw_only=True)
class Filters:
    """The filters of one request, with their values. One that is None is not in use."""

    category: Annotated[
        str | None,
        Filter(
            label="Category",
            parameter=partial(Label, allow_null=False),
            condition="category",
            choices=partial(values_in_use, name="category"),
        ),
    ] = None
    source: Annotated[
        str | None,
        Filter(
            label="Source",
            parameter=partial(Label, allow_null=False),
            condition="source",
            choices=partial(values_in_use, name="source"),
        ),
    ] = None
    language: Annotated[
        str | None,
        Filter(
            label="Language",
            parameter=partial(Label, allow_null=False),
            condition=_has_language,
            choices=languages_in_use,
            reads_only_own_row=True,
        ),
    ] = None
    rating_min: Annotated[
        float | None,
        Filter(
            label="Lowest rating",
            parameter=rating_field,
            condition="rating__gte",
            input_type="number",
            placeholder="Lowest",
            legend="Rating",
        ),
    ] = None
    rating_max: Annotated[
        float | None,
        Filter(
            label="Highest rating",
            parameter=rating_field,
            condition="rating__lte",
            range_start="rating_min",
            input_type="number",
            placeholder="Highest",
            legend="Rating",
        ),
    ] = None
    since: Annotated[
        datetime | None,
        Filter(
            label="From",
            parameter=partial(Moment, required=False),
            condition="submitted_at__gte",
            input_type="date",
        ),
    ] = None
    until: Annotated[
        datetime | None,
        Filter(
            label="To",
            parameter=partial(
                EndOfDay, required=False, help_text="A date alone includes the whole of that day."
            ),
            condition="submitted_at__lte",
            range_start="since",
            input_type="date",
        ),
    ] = None
    metadata: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)  # Several values have commas between.

    def __bool__(self) -> bool:
        return self != Filters()

    def within(self, group: str, value: str) -> "Filters":
        """Return a copy that also asks for this value of a grouping."""
        both = filter(None, [self.groups.get(group), value])
        return replace(self, groups=self.groups | {group: ",".join(both)})

    def without(self, group: str) -> "Filters":
        """Return a copy that ignores a grouping."""
        return replace(self, groups={k: v for k, v in self.groups.items() if k != group})

    def narrow(self, facts: Facts) -> Facts:
        """Return those of the records that pass every filter."""
        for each, value in self._in_use():
            facts = each.narrow(facts, value)
        for name, value in self.metadata.items():
            facts = values.having(facts, METADATA + name, [value])
        for name, value in self.groups.items():
            for one in value.split(","):
                facts = GROUPINGS[name].narrow(facts, one)
        return facts

    def facts(self, workspace_id: int) -> Facts:
        """Return the workspace's records that pass every filter."""
        return self.narrow(Facts.of(workspace_id))

    def passes(self, workspace_id: int, records: Ids) -> Flags:
        """Return whether each of these records passes every filter."""
        return self.facts(workspace_id).holds(records) if self else np.ones(len(records), bool)

    def apply(self, workspace: Workspace) -> QuerySet[Feedback]:
        """Return a query for the records that pass. To count or to page them, `facts` is faster."""
        if not self:
            return workspace.feedback.all()
        return workspace.feedback.filter(pk__in=ids.subquery(self.facts(workspace.pk).records))

    def _in_use(self) -> list[tuple[Filter, Any]]:
        given = [(each, getattr(self, name)) for name, each in FILTERS.items()]
        return [(each, value) for each, value in given if value is not None]


FILTERS: dict[str, Filter] = {
    name: get_args(hint)[1]
    for name, hint in get_type_hints(Filters, include_extras=True).items()
    if get_origin(hint) is Annotated
}
