"""Finds and masks card numbers, IBANs, e-mail addresses and phone numbers in a text."""

import re
import unicodedata
from collections.abc import Set
from enum import StrEnum

from feedback.text import cards, contacts, ibans
from feedback.text.cues import MASKED


class Kind(StrEnum):
    CARD = "card"
    IBAN = "iban"
    EMAIL = "email"
    PHONE = "phone"


PAYMENT = frozenset({Kind.CARD, Kind.IBAN})
EVERYTHING = frozenset(Kind)
PLACEHOLDERS: dict[Kind, str] = {
    Kind.CARD: "[card number]",
    Kind.IBAN: "[IBAN]",
    Kind.EMAIL: "[e-mail address]",
    Kind.PHONE: "[phone number]",
}

Span = tuple[int, int, Kind]

# In order of precedence: part of an IBAN can pass for a card, and part of an address for a phone.
_FINDERS = {
    Kind.IBAN: ibans.find,
    Kind.CARD: cards.find,
    Kind.EMAIL: contacts.find_emails,
    Kind.PHONE: contacts.find_phones,
}
# Seven digits close together, or the start of an IBAN that goes on in letters.
_MANY_DIGITS = re.compile(r"\d(?:(?:\D{0,3}+\d){6}|\d ?[A-Za-z]{4} ?\d{4})")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_VARIANT = re.compile(r"[^\S\0-\x7f]|[^\D0-9]|[\u200b-\u2015\u2212\uff01-\uff5e]|(?<=\d)ー")
_LABEL_BREAK = re.compile(r"[\d_.@\[\]-]+|(?<=[a-z])(?=[A-Z])")
# Masking one detail can lay bare its neighbour. The limit keeps a contrived chain of them cheap.
_ROUNDS = 6


def find(text: str, kinds: Set[Kind], label: str = "") -> list[Span]:
    """Returns the details of these kinds as sorted spans that do not overlap.

    `label` names the field that holds the text, and counts as the words before it.
    """
    has_address = ("@" in text or "＠" in text) and Kind.EMAIL in kinds
    if not has_address and not _has_long_number(text):
        return []
    lead = _LABEL_BREAK.sub(" ", label) + ": "
    plain = _plain(lead + text)
    spans: list[Span] = []
    # Payment details are masked first, so that masking the rest later comes to the same text.
    for stage in [kinds] if kinds <= PAYMENT else [kinds & PAYMENT, kinds]:
        for _ in range(_ROUNDS):
            known = len(spans)
            for kind, finder in _FINDERS.items():
                if kind in stage:
                    found = [(a, b, kind) for a, b in finder(plain) if a >= len(lead)]
                    plain = _replace(plain, [(a, b, MASKED * (b - a)) for a, b, _ in found])
                    spans += found
            if len(spans) == known:
                break
    return sorted((start - len(lead), end - len(lead), kind) for start, end, kind in spans)


def mask(text: str, kinds: Set[Kind], label: str = "") -> str:
    """Replaces what `find` finds with placeholders."""
    if not (spans := find(text, kinds, label)):
        return text
    return _replace(text, [(start, end, PLACEHOLDERS[kind]) for start, end, kind in spans])


def mask_all(text: str) -> str:
    """Masks every kind, whatever a workspace stores. For labels, and for what leaves the site."""
    return mask(text, EVERYTHING)


def _has_long_number(text: str) -> bool:
    # Counting is quicker than searching, and rules out most texts.
    if text.isascii() and len(text.encode().translate(None, _NOT_DIGITS)) < 6:
        return False
    return bool(_MANY_DIGITS.search(text))


def _plain(text: str) -> str:
    """Returns a text of the same length with ASCII digits, spaces and dashes."""
    for placeholder in PLACEHOLDERS.values():
        text = text.replace(placeholder, MASKED * len(placeholder))
    return text if text.isascii() else _VARIANT.sub(_ascii, text)


def _ascii(variant: re.Match[str]) -> str:
    character = variant[0]
    if character.isdecimal():
        return str(int(character))
    if character.isspace() or unicodedata.category(character) == "Cf":
        return " "
    return unicodedata.normalize("NFKC", character) if character >= "\uff01" else "-"


def _replace(text: str, replacements: list[tuple[int, int, str]]) -> str:
    parts, done = [], 0
    for start, end, replacement in replacements:
        parts += [text[done:start], replacement]
        done = end
    return "".join(parts) + text[done:]
