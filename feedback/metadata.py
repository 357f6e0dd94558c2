"""Filters on a record's own fields. A field that holds a list has each of its values.

A list is a JSON array, or a text with semicolons, as in `firefox;settings;`.
"""

import json
import re
from collections import Counter
from typing import Any

from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from core.database import IS_POSTGRES
from workspaces.models import Workspace

NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?")
LONGEST_VALUE = 500
MOST_ITEMS = 100
MOST_VALUES = 30
RECORDS_READ = 5_000

# json_each takes the name as a value, so it may hold any character.
_SQLITE = """EXISTS (SELECT 1 FROM json_each(metadata) AS field,
    json_each(CASE field.type WHEN 'array' THEN field.value ELSE '[0]' END) AS item
    WHERE field.key = %s AND CASE field.type WHEN 'array' THEN {item} ELSE {field} END)"""
# With one space at most beside each semicolon, which is what `values_in` allows.
_IN_TEXT = """CASE WHEN replace({0}, ';', '') = {0} THEN ''
    ELSE replace(replace(';' || {0} || ';', '; ', ';'), ' ;', ';') END"""


def has_value(name: str, value: str) -> Q:
    """Text matches text, and a number any way of writing it: `10` finds 10, 10.0 and "10"."""
    is_scalar = value in ("true", "false") or NUMBER.fullmatch(value)
    scalar = json.loads(value) if is_scalar else None
    return (_on_postgres if IS_POSTGRES else _on_sqlite)(name, value, scalar)


def values_in(value: Any) -> list[str]:
    """The field's values as text, to offer as filters. Nothing, unless all of them would suit."""
    items = value if isinstance(value, list) else [value]
    if isinstance(value, str) and ";" in value:
        items = re.split(" ?; ?", f";{value};")
    if len(items) > MOST_ITEMS or not all(isinstance(item, str | int | float) for item in items):
        return []
    texts = [item if isinstance(item, str) else json.dumps(item) for item in items]
    return [] if any(len(text) >= LONGEST_VALUE for text in texts) else list(filter(None, texts))


def common_values(workspace: Workspace, name: str) -> list[str]:
    """Commonest first, among the latest records that have the field."""
    having = RawSQL("instr(metadata, %s) > 0", [f"{json.dumps(name)}: "], BooleanField())
    records = workspace.feedback.filter(Q(metadata__has_key=name) if IS_POSTGRES else having)
    latest = records.order_by("-id").values_list("metadata", flat=True)[:RECORDS_READ]
    uses = Counter(each for fields in latest.iterator(100) for each in values_in(fields.get(name)))
    return [value for value, _ in uses.most_common(MOST_VALUES)]


def _on_postgres(name: str, value: str, scalar: Any) -> Q:
    found = Q()
    for each in [value] if scalar is None else [value, scalar]:
        found |= Q(metadata__contains={name: each}) | Q(metadata__contains={name: [each]})
    if ";" in value:
        return found
    # The first condition is that of a partial index, so that no other record is read.
    in_text = f"""strpos(metadata::text, ';') > 0 AND jsonb_typeof(metadata -> %s::text) = 'string'
        AND strpos({_IN_TEXT.format("(metadata ->> %s::text)")}, %s) > 0"""
    return found | Q(RawSQL(in_text, [*[name] * 4, f";{value};"], BooleanField()))


def _on_sqlite(name: str, value: str, scalar: Any) -> Q:
    same, wanted = "{0}.type = 'text' AND {0}.atom = %s", list[Any]([value])
    # A cheap first sieve: what the stored JSON must spell out.
    sieve = json.dumps(value)[1:-1]
    if isinstance(scalar, bool):
        same += f" OR {{0}}.type = '{value}'"
    elif scalar is not None:
        same += " OR {0}.type IN ('integer', 'real') AND {0}.atom = json_extract(%s, '$')"
        wanted.append(value)
        if abs(scalar) < 2**53:  # Larger ones are rounded, and only their digits tell them apart.
            sieve = json.dumps(name)
    item, field = f"({same.format('item')})", same.format("field")
    parameters = [sieve, name, *wanted, *wanted]
    if ";" not in value:
        field += f" OR field.type = 'text' AND instr({_IN_TEXT.format('field.atom')}, %s)"
        parameters.append(f";{value};")
    sql = "instr(metadata, %s) AND " + _SQLITE.format(item=item, field=f"({field})")
    return Q(RawSQL(sql, parameters, BooleanField()))
