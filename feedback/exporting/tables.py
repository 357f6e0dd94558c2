"""Converts records to rows of cells."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from feedback.batches import batches
from feedback.exporting import columns
from feedback.models import Feedback
from workspaces.models import Workspace

FIELDS = ["id", "external_id", "text", "source", "category", "rating", "language", "submitted_at"]
MAX_METADATA_COLUMNS = 100


class Exported(NamedTuple):
    record: Feedback
    similarity: float | None = None
    added: columns.Values | None = None


def with_added_columns(workspace: Workspace, items: Iterable[Exported]) -> Iterator[Exported]:
    """Yields the items with their values in the columns that higher apps add."""
    added = columns.AddedColumns(workspace)
    for batch in batches(items, lambda item: item.record.characters(), columns.BATCH):
        for item, values in zip(batch, added.read([each.record.pk for each in batch]), strict=True):
            yield Exported(item.record, item.similarity, values)


def as_object(item: Exported) -> dict[str, Any]:
    record = item.record
    found = {name: getattr(record, name) for name in [*FIELDS, "metadata"]}
    if record.attached_text:  # A file cannot hold the attachments, but it can hold their words.
        found["metadata"] = found["metadata"] | {"attached_text": record.attached_text.strip()}
    if record.quoted_text:
        found["metadata"] = found["metadata"] | {"quoted_text": record.quoted_text}
    if record.submitted_at:
        found["submitted_at"] = record.submitted_at.isoformat().replace("+00:00", "Z")
    if item.similarity is not None:
        found["similarity"] = item.similarity
    found.update(item.added or {})
    return found


def as_stored(fields: dict[str, Any]) -> dict[str, Any]:
    """Converts an exported row back to a record's fields. Its quoted mail is not split again."""
    metadata = dict(fields["metadata"])
    quoted = metadata.pop("quoted_text") if _is_text(metadata.get("quoted_text")) else ""
    return fields | {"metadata": metadata, "quoted_text": quoted}


def rows(items: Iterable[Exported]) -> Iterator[list[Any]]:
    """Yields the header, then a row for each record.

    Metadata that is text gets its own columns, and a JSON column holds the rest. The added
    columns come last.
    """
    remaining = map(as_object, items)
    top = next(batches(remaining, lambda found: len(str(found)), 1000), [])
    used = (name for found in top for name, value in found["metadata"].items() if _is_text(value))
    names = [name for name in dict.fromkeys(used) if _is_tidy(name)][:MAX_METADATA_COLUMNS]
    fields = list(FIELDS)
    if any("similarity" in found for found in top):
        fields.append("similarity")
    yield [*fields, *(f"metadata.{name}" for name in names), "metadata", *columns.COLUMNS]
    for found in chain(top, remaining):
        rest = dict(found["metadata"])
        own = [rest.pop(name) if _is_text(rest.get(name)) else "" for name in names]
        bundle = json.dumps(rest, ensure_ascii=False) if rest else ""
        added = [columns.as_cell(found.get(name, [])) for name in columns.COLUMNS]
        yield [*map(found.get, fields), *own, bundle, *added]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_tidy(name: str) -> bool:
    """Tells whether a name survives as a header, whose spaces are tidied on import."""
    return bool(name) and name.isprintable() and name == " ".join(name.split())
