"""Which records a request is about, before any ranking."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db import connection
from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from feedback.models import Feedback
from workspaces.database import IS_POSTGRES
from workspaces.models import Workspace

# json_each takes the name as a value, so it may hold any character. instr is a cheap first sieve.
METADATA_EQUALS = """(instr(metadata, %s) OR instr(metadata, %s)) AND EXISTS (
    SELECT 1 FROM json_each(metadata) WHERE key = %s
    AND CASE WHEN type IN ('true', 'false') THEN type ELSE CAST(atom AS TEXT) END = %s
)"""
NUMBER_OR_TRUTH = re.compile(
    r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?"
)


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
            "language": self.language,
            "rating__gte": self.rating_min,
            "rating__lte": self.rating_max,
            "submitted_at__gte": self.since,
            "submitted_at__lte": self.until,
        }
        records = workspace.feedback.filter(**{k: v for k, v in lookups.items() if v is not None})
        for name, value in self.metadata.items():
            records = records.filter(_metadata_equals(name, value))
        for name, value in self.groups.items():
            for each in value.split(","):
                records = records.filter(GROUPINGS[name].condition(workspace.pk, each))
        return records


def _metadata_equals(name: str, value: str) -> Q:
    if not IS_POSTGRES:
        values = [json.dumps({name: value})[1:-1], f"{json.dumps(name)}: {value}", name, value]
        return Q(RawSQL(METADATA_EQUALS, values, BooleanField()))
    as_text = Q(metadata__contains={name: value})
    if NUMBER_OR_TRUTH.fullmatch(value):
        return as_text | Q(metadata__contains={name: json.loads(value)})
    return as_text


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


def metadata_names(workspace: Workspace) -> list[str]:
    """Those that the latest records use."""
    latest = workspace.feedback.order_by("-id").values_list("metadata", flat=True)[:100]
    return sorted({name for metadata in latest for name in metadata})
