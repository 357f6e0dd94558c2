"""Which records a request is about, before any ranking."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db import connection
from django.db.models import Q, QuerySet

from feedback import metadata
from feedback.models import Feedback
from workspaces.models import Workspace

LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3})([-_][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Grouping:
    """A filter that another app provides, such as a theme. Its value is a text."""

    help: str
    pattern: str
    condition: Callable[[int, str], Q]  # Both take the workspace's id and the value.
    describe: Callable[[int, str], str]
    # Given several times, as by a link from a page that has it already, they all apply.
    adds_up: bool = True

    @property
    def pattern_of_list(self) -> str:
        return f"^{self.pattern}(,{self.pattern}){{0,9}}$" if self.adds_up else f"^{self.pattern}$"


GROUPINGS: dict[str, Grouping] = {}


@dataclass(frozen=True)
class Filters:
    source: str | None = None
    category: str | None = None
    language: str | None = None
    rating_min: float | None = None
    rating_max: float | None = None
    since: datetime | None = None
    until: datetime | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)  # Several values have commas between.

    def __bool__(self) -> bool:
        return self != Filters()

    def within(self, group: str, value: str) -> "Filters":
        values = filter(None, [self.groups.get(group), value])
        return replace(self, groups=self.groups | {group: ",".join(values)})

    def without(self, group: str) -> "Filters":
        return replace(self, groups={k: v for k, v in self.groups.items() if k != group})

    def apply(self, workspace: Workspace) -> QuerySet[Feedback]:
        lookups = {
            "source": self.source,
            "category": self.category,
            "language__in": self.language and _spellings(workspace, self.language),
            "rating__gte": self.rating_min,
            "rating__lte": self.rating_max,
            "submitted_at__gte": self.since,
            "submitted_at__lte": self.until,
        }
        records = workspace.feedback.filter(**{k: v for k, v in lookups.items() if v is not None})
        for name, value in self.metadata.items():
            records = records.filter(metadata.has_value(name, value))
        for name, value in self.groups.items():
            for each in value.split(","):
                records = records.filter(GROUPINGS[name].condition(workspace.pk, each))
        return records


def values_in_use(workspace: Workspace, name: str, limit: int = 500) -> list[str]:
    """Hops along the column's index, where DISTINCT would read every record."""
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
    return sorted({_without_region(tag) for tag in values_in_use(workspace, "language")})


def _spellings(workspace: Workspace, language: str) -> list[str]:
    """For `en`, also `EN`, `en-US` and `en_GB`, as far as the workspace has them."""
    wanted = language.lower().replace("_", "-")
    tags = values_in_use(workspace, "language", 10_000)
    same = (tag for tag in tags if wanted in (_without_region(tag), tag.lower().replace("_", "-")))
    return [language, *same]


def _without_region(tag: str) -> str:
    found = LANGUAGE_TAG.fullmatch(tag)
    return found[1].lower() if found else tag
