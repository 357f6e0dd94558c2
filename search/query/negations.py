"""Counts the negations in each record's text. To a model, "fixed" is nearly "not fixed"."""

import zlib
from collections.abc import Iterator

import numpy as np
import regex
from django.db.models import QuerySet

from core.arrays import Ids
from feedback.extracts.extract import Extract
from feedback.models import Feedback
from search.statements.tone import NEGATIONS

NEGATION = regex.compile(
    rf"""n['’]t\b|[不没沒未无無]|ない|ません|ไม่|않|없|\b(?:{"|".join(sorted(NEGATIONS))}|nahin?|nhi|नहीं
    |नाही|nicht|kein\w*|nie|pas|jamais|nunca|não|non|niet|geen|inte|ikke|не|нет|안|못|لا|لم)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)


def _read(records: QuerySet[Feedback]) -> Iterator[tuple[int, int, int]]:
    for pk, text, more in records.values_list("id", "text", "attached_text").iterator(100):
        yield 0, pk, len(NEGATION.findall(f"{text} {more}"))


# Named after the words, so that what was counted with others is never used.
COUNTS = Extract(
    f"negations-{zlib.crc32(NEGATION.pattern.encode())}", Feedback, {"counts": "<i4"}, _read
)


def counts(workspace_id: int, records: Ids) -> Ids:
    """Return each record's number of negations. That of a deleted one means nothing."""
    every = COUNTS.of(workspace_id).rows()
    if not len(every["records"]):
        return np.zeros(len(records), np.int64)
    return (
        every["counts"].take(np.searchsorted(every["records"], records), mode="clip").astype("i8")
    )
