"""The hashes by which a row of a file is recognised once its record is renamed or deleted."""

from feedback.models import Feedback, fingerprint
from feedback.preparation import Fields, digest


def of_id(source: str, external_id: str) -> str:
    return fingerprint(repr(("id", source, external_id)))


def of_row(fields: Fields) -> list[str]:
    if fields.get("external_id"):
        return [of_id(fields.get("source", ""), fields["external_id"])]
    found = [fields[name] for name in ["row_key", "unmasked_row_key"] if fields.get(name)]
    return [*found, _of_number(fields["id"], digest(fields["text"]))] if "id" in fields else found


def of_record(record: Feedback, text_digests: list[str]) -> list[str]:
    if record.external_id:
        own = [of_id(record.source, record.external_id)]
    else:  # Embedsite's own exports have it under its number, with any text that it has had.
        own = [_of_number(record.pk, each) for each in text_digests]
    return [*own, record.row_key] if record.row_key else own


def leading_digits(external_id: str) -> str:
    """What is left of a long number in any spreadsheet's rounding."""
    try:
        return f"{float(external_id.replace(',', '.')):.1e}"
    except ValueError:
        return external_id


def _of_number(pk: int, text_digest: str) -> str:
    return fingerprint(repr(("record", pk, text_digest)))
