"""Prepares a record's fields for storing: masks personal details and splits off quoted mail."""

import json
from collections.abc import Mapping
from typing import Any

from feedback import limits
from feedback.models import fingerprint
from feedback.text import mail, markup, masking
from feedback.text.masking import Kind
from workspaces.models import Workspace

Fields = Mapping[str, Any]
TEXTS = ["text", "quoted_text", "attached_text"]
LONG = 5_000
SHORTEST_CARD = 10**12


def prepare(fields: Fields, kinds: frozenset[Kind]) -> dict[str, Any]:
    """Folds the text's quoted mail, unless `quoted_text` is given too, and masks those `kinds`."""
    prepared = dict(fields)
    if moment := prepared.get("submitted_at"):
        limits.check_date(moment)
    for name in prepared.keys() & TEXTS:
        prepared[name] = masking.mask(limits.without_nul(prepared[name]), kinds)
    if "text" in prepared and "quoted_text" not in prepared:
        prepared["text"], prepared["quoted_text"] = mail.split(prepared["text"])
    for name in ["metadata", "category"]:
        if prepared.get(name):
            prepared[name] = mask_value(prepared[name], kinds)
    return prepared


def masked_kinds(workspace: Workspace) -> frozenset[Kind]:
    wanted = {
        Kind.CARD: workspace.masks_payment_details,
        Kind.IBAN: workspace.masks_payment_details,
        Kind.EMAIL: workspace.masks_emails,
        Kind.PHONE: workspace.masks_phone_numbers,
    }
    return frozenset(kind for kind in wanted if wanted[kind])


def mask_value(value: Any, kinds: frozenset[Kind], name: str = "") -> Any:
    """Masks every text within a JSON value. A field's name helps to tell what it holds."""
    if isinstance(value, str):
        return masking.mask(value, kinds, name)
    if isinstance(value, int) and value >= SHORTEST_CARD:
        text = masking.mask(str(value), kinds & masking.PAYMENT, name)
        return value if text.isdecimal() else text
    if isinstance(value, dict):
        return {key: mask_value(item, kinds, key) for key, item in value.items()}
    return [mask_value(item, kinds, name) for item in value] if isinstance(value, list) else value


def readable(text: str) -> str:
    return markup.to_text(text) if markup.is_html(text) else text


def digest(value: Any, name: str = "text") -> str:
    """Returns a short hash of a value, which converting, folding and masking do not change.

    Those would take too long for a long value, which is hashed as it is.
    """
    if len(whole := value if isinstance(value, str) else json.dumps(value, sort_keys=True)) > LONG:
        return fingerprint(whole)[:8]
    if name == "text":
        value = mail.split(readable(value))[0]
    value = mask_value(value, masking.EVERYTHING, "" if name in TEXTS else name.partition(".")[2])
    plain = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return fingerprint("".join(plain.split()))[:8]
