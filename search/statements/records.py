"""A record's statements, as a deployment's model is given them."""

from typing import NamedTuple

from feedback.models import fingerprint
from feedback.text import masking
from search.models import ModelVersion
from search.statements import hinglish, splitter

CONTEXT = 100


class Statement(NamedTuple):
    start: int
    end: int
    text: str
    encoded_text: str  # What the model reads.

    @property
    def content_hash(self) -> str:
        return fingerprint(self.encoded_text)


def statements(version: ModelVersion, full_text: str) -> list[Statement]:
    """Split a record's text into statements.

    An attachment's text starts on a new line, so no statement runs into or out of one.
    """
    return [statement_at(version, full_text, *span) for span in splitter.split(full_text)]


def statement_at(version: ModelVersion, full_text: str, start: int, end: int) -> Statement:
    """Return the statement that has this span."""
    text = full_text[start:end]
    readable = masked_span(full_text, start, end) if version.is_hosted else text
    return Statement(start, end, text, for_model(version, readable))


def for_model(version: ModelVersion, text: str) -> str:
    """Return the text as the model should read it, with Hinglish put into English.

    Hosted models, and those that were trained on translations, read Hinglish as it is.
    """
    if version.is_hosted or (version.training or {}).get("method") == "parallel":
        return text
    return hinglish.gloss(text)


def masked_span(full_text: str, start: int, end: int) -> str:
    """Return the statement with personal data masked.

    The words around it count, since it may hold half of a number.
    """
    offset, text = max(start - CONTEXT, 0), full_text[start:end]
    for first, last, kind in reversed(
        masking.find(full_text[offset : end + CONTEXT], masking.EVERYTHING)
    ):
        first, last = first + offset - start, last + offset - start
        if first < end - start and last > 0:
            text = text[: max(first, 0)] + masking.PLACEHOLDERS[kind] + text[last:]
    return text
