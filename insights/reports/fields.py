"""The fields that a report can be broken down by, and the records that have each value."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from django.db.models import QuerySet

from core import ids
from core.arrays import Ids
from core.database import dialect
from feedback import field_names, filters, metadata
from feedback.filters import FILTERS, Filters
from feedback.models import Feedback
from feedback.serializers import METADATA
from insights.reports.scope import Scope
from workspaces.models import Workspace

COLUMNS = ["source", "category", "language"]
# A field suits as the default if so many of the latest records have from two to so many values.
SAMPLE, MAX_VALUES = 300, 30


def label(name: str) -> str:
    return FILTERS[name].label if name in COLUMNS else name.removeprefix(METADATA)


def offered(workspace: Workspace) -> list[str]:
    """Returns the fields that the workspace uses, by the names of their filters."""
    columns = [name for name in COLUMNS if filters.values_in_use(workspace, name, 1)]
    return columns + [METADATA + name for name in field_names.offered(workspace)]


def default(workspace: Workspace, chosen: Filters) -> str:
    """Returns the first field that has several values and is no filter already, if any has."""
    for name in COLUMNS:
        if not getattr(chosen, name) and len(filters.values_in_use(workspace, name, 2)) > 1:
            return name
    values = defaultdict(set)
    latest = list(workspace.feedback.order_by("-id").values_list("metadata", flat=True)[:SAMPLE])
    for own in latest:
        for name in own.keys() - chosen.metadata.keys():
            values[name].update(metadata.values_in(own[name]))
    most = min(MAX_VALUES, len(latest) // 2)
    suited = (name for name in sorted(values) if name and 1 < len(values[name]) <= most)
    return next((METADATA + name for name in suited), "")


def records_by_value(scope: Scope, name: str) -> Mapping[str, Ids | list[int]]:
    """Returns each value with those of the report's records that its filter finds."""
    workspace = scope.workspace
    if chosen := _filtered_value(scope.selection.options.filters, name):
        return {chosen: scope.unfolded.records}
    if name not in COLUMNS:
        return _by_own_field(scope.records, label(name))
    if choices := FILTERS[name].choices:
        values = choices(workspace)
        # A language has several spellings, which only its filter knows.
        if name == "language" or len(values) <= MAX_VALUES:
            having = (FILTERS[name].matching(workspace, value) for value in values)
            each = (ids.from_queryset(workspace.feedback.filter(one)) for one in having)
            kept = (scope.unfolded.among(np.sort(own)).records for own in each)
            return dict(zip(values, kept, strict=True))
    found = defaultdict(list)
    for pk, value in scope.records.order_by().values_list("id", name).iterator(10_000):
        found[value].append(pk)
    return found


def _filtered_value(chosen: Filters, name: str) -> str | None:
    """Returns the value that the filters already ask of a field."""
    return getattr(chosen, name) if name in COLUMNS else chosen.metadata.get(label(name))


def _by_own_field(records: QuerySet[Feedback], name: str) -> defaultdict[str, list[int]]:
    """Groups by a metadata field as its filter does: `10` finds 10, 10.0 and "10"."""
    texts: defaultdict[str, list[int]] = defaultdict(list)
    scalars: defaultdict[tuple[bool, Any], list[int]] = defaultdict(list)
    having = records.filter(dialect().json_may_have_key("metadata", name)).order_by()
    for pk, own in having.values_list("id", "metadata").iterator(2_000):
        value = own.get(name)
        items = metadata.values_in(value) if isinstance(value, str) else value
        for item in items if isinstance(items, list) else [items]:
            if isinstance(item, str):
                texts[item].append(pk)
            elif isinstance(item, int | float):
                scalars[_key(item)].append(pk)
    for _, scalar in scalars:
        texts.setdefault(json.dumps(scalar).removesuffix(".0"), [])
    for text, found in texts.items():
        if text in ("true", "false") or metadata.NUMBER.fullmatch(text):
            found += scalars.get(_key(json.loads(text)), [])
    return texts


def _key(scalar: float) -> tuple[bool, Any]:
    # To a dict, True is 1.
    return isinstance(scalar, bool), scalar
