"""The hashes by which a row of a file is recognised once its record is renamed or deleted."""

from feedback.models import Feedback, fingerprint
from feedback.preparation import Fields, digest


def id_key(source: str, external_id: str) -> str:
    return fingerprint(repr(("id", source, external_id)))


def row_keys(fields: Fields) -> list[str]:
    if fields.get("external_id"):
        return [id_key(fields.get("source", ""), fields["external_id"])]
    found = [fields[name] for name in ["row_key", "unmasked_row_key"] if fields.get(name)]
    return [*found, _number_key(fields["id"], digest(fields["text"]))] if "id" in fields else found


def record_keys(record: Feedback, text_digests: list[str]) -> list[str]:
    if record.external_id:
        own = [id_key(record.source, record.external_id)]
    else:  # Embedsite's own exports have it under its number, with any text that it has had.
        own = [_number_key(record.pk, each) for each in text_digests]
    return [*own, record.row_key] if record.row_key else own


def leading_digits(external_id: str) -> str:
    """Returns what is left of a long number after any spreadsheet's rounding."""
    try:
        return f"{float(external_id.replace(',', '.')):.1e}"
    except ValueError:
        return external_id


def _number_key(pk: int, text_digest: str) -> str:
    return fingerprint(repr(("record", pk, text_digest)))
