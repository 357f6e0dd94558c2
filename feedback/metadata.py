"""Filters on a record's own fields. A field that holds a list has each of its values.

A list is a JSON array, or a text with semicolons, as in `firefox;settings;`.
"""

import json
import re
from collections import Counter
from typing import Any

from django.db.models import Q

from core.database import dialect
from workspaces.models import Workspace

NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?")
MAX_VALUE_LENGTH = 500
MAX_ITEMS = 100
MAX_VALUES = 30
RECORDS_READ = 5_000


def has_value(name: str, value: str) -> Q:
    """Return the condition that a record's field has this value.

    Text matches text, and a number any way of writing it: `10` finds 10, 10.0 and "10".
    """
    is_scalar = value in ("true", "false") or NUMBER.fullmatch(value)
    scalar = json.loads(value) if is_scalar else None
    return dialect().json_has_value("metadata", name, value, scalar)


def values_in(value: Any) -> list[str]:
    """Return a field's values as text, to offer as filters.

    The list is empty unless all of them would suit.
    """
    items = value if isinstance(value, list) else [value]
    if isinstance(value, str) and ";" in value:
        items = re.split(" ?; ?", f";{value};")
    if len(items) > MAX_ITEMS or not all(isinstance(item, str | int | float) for item in items):
        return []
    texts = [item if isinstance(item, str) else json.dumps(item) for item in items]
    return [] if any(len(text) >= MAX_VALUE_LENGTH for text in texts) else list(filter(None, texts))


def common_values(workspace: Workspace, name: str) -> list[str]:
    """Return a field's commonest values, among the latest records that have it."""
    records = workspace.feedback.filter(dialect().json_may_have_key("metadata", name))
    latest = records.order_by("-id").values_list("metadata", flat=True)[:RECORDS_READ]
    uses = Counter(each for fields in latest.iterator(100) for each in values_in(fields.get(name)))
    return [value for value, _ in uses.most_common(MAX_VALUES)]
