"""The values of a record's own fields."""

import json
import re
from typing import Any

# The name of a filter on such a field starts with this.
METADATA = "metadata."
MAX_VALUE_LENGTH = 500
MAX_ITEMS = 100


def items_in(value: Any) -> list[Any]:
    """Return the items of a JSON array or of a text with semicolons, or else the value alone."""
    if isinstance(value, str) and ";" in value:
        return re.split(" ?; ?", f";{value};")
    return value if isinstance(value, list) else [value]


def values_in(value: Any) -> list[str]:
    """Return a field's values as text, to offer as filters.

    The list is empty unless all of them would suit.
    """
    items = items_in(value)
    if len(items) > MAX_ITEMS or not all(isinstance(item, str | int | float) for item in items):
        return []
    texts = [item if isinstance(item, str) else json.dumps(item) for item in items]
    return [] if any(len(text) >= MAX_VALUE_LENGTH for text in texts) else list(filter(None, texts))
