"""Saves a correction of tone that was sent to the page or to the API."""

from rest_framework.exceptions import ValidationError

from feedback.models import Feedback
from search.statements import corrections
from search.statements.tone import Tone


def save(record: Feedback, start: int, tone: str | None) -> None:
    """Correct a statement's tone, or raise a ValidationError if no statement starts there."""
    try:
        corrections.correct(record, start, Tone(tone) if tone else None)
    except corrections.NoSuchStatement as problem:
        raise ValidationError({"start": [str(problem)]}) from None
