"""A record's statements, as a deployment's model is given them."""

from typing import NamedTuple

from feedback.models import fingerprint
from search.models import ModelVersion
from search.statements import hinglish, splitting


class Statement(NamedTuple):
    start: int
    end: int
    text: str
    encoded_text: str  # What the model reads.

    @property
    def content_hash(self) -> str:
        return fingerprint(self.encoded_text)


def statements(version: ModelVersion, full_text: str) -> list[Statement]:
    """An attachment's text starts on a new line, so no statement runs into or out of one."""
    return [at(version, full_text, *span) for span in splitting.split(full_text)]


def at(version: ModelVersion, full_text: str, start: int, end: int) -> Statement:
    text = full_text[start:end]
    return Statement(start, end, text, for_model(version, text))


def for_model(version: ModelVersion, text: str) -> str:
    """Hosted models, and those that were trained on translations, read Hinglish as it is."""
    if version.is_hosted or (version.training or {}).get("method") == "parallel":
        return text
    return hinglish.gloss(text)
