"""Reads a clean CSV file: UTF-8, commas, and one header row."""

import csv
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import timezone

from feedback import limits
from feedback.models import fingerprint


class FileError(Exception):
    pass


def read(path: Path, columns: dict[str, str]) -> Iterator[dict[str, Any]]:
    """`columns` maps a field to its column. Other columns become metadata."""
    seen: Counter[str] = Counter()
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        for column in {"text": "text", **columns}.values():
            if column not in (rows.fieldnames or []):
                raise FileError(f"There is no column '{column}'.")
        for row in rows:
            key = fingerprint(repr(row))
            seen[key] += 1
            names = ["text", "external_id", "category", "submitted_at"]
            fields = {name: row.pop(columns.get(name, name), "") for name in names}
            fields["text"] = limits.without_nul(fields["text"]).strip()
            date = fields["submitted_at"]
            fields["submitted_at"] = (
                timezone.make_aware(datetime.fromisoformat(date)) if date else None
            )
            if fields["text"]:
                yield fields | {"metadata": row, "row_key": fingerprint(f"{key}{seen[key]}")}
