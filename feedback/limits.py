"""The limits on what one record may hold, however it is written."""

import json
import math
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ValidationError

TEXT = 100_000
LABEL = 255
LANGUAGE = 35
RATING = 1_000
METADATA_CHARACTERS = 200_000
METADATA_DEPTH = 10
RECORDS_PER_CALL = 1_000
FIELDS_PER_CALL = 500_000  # Each is compared and counted while other writers wait.
# The calendar's first and last year overflow when moved between time zones.
EARLIEST, LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def check_date(moment: datetime) -> None:
    if not EARLIEST <= moment < LATEST:
        raise ValidationError("The year must be from 2 to 9998.")


def clean_metadata(metadata: Any) -> dict[str, Any]:
    if not isinstance(metadata, dict):
        raise ValidationError("Must be an object of names and values.")
    cleaned: dict[str, Any] = _clean(metadata, METADATA_DEPTH)
    try:
        size = len(json.dumps(cleaned, ensure_ascii=False).encode().decode())
    except UnicodeEncodeError:
        raise ValidationError("Holds characters that are not valid Unicode.") from None
    if size > METADATA_CHARACTERS:
        raise ValidationError(f"May hold at most {METADATA_CHARACTERS:,} characters.")
    return cleaned


def without_nul(text: str) -> str:
    """Removes NUL characters, at which databases and their indexes stop."""
    return text.replace("\0", "")


def _clean(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return without_nul(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValidationError("Holds a number that is too large.")
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        raise ValidationError(f"May be nested at most {METADATA_DEPTH} deep.")
    if isinstance(value, list):
        return [_clean(item, depth - 1) for item in value]
    return {without_nul(key): _clean(item, depth - 1) for key, item in value.items()}
