"""Finds international bank account numbers, checking each against its country's format."""

import re
from collections.abc import Iterator

from feedback.text import cues
from feedback.text.cues import Subject

_CANDIDATE = re.compile(
    r"(?:(?<![a-z\d])|(?<=iban))(?=([a-z]{2} ?\d\d(?:[\s.-]{0,2}[a-z\d]){11,30}))",
    re.IGNORECASE | re.ASCII,
)
_CHARACTER = re.compile(r"[A-Za-z\d]")


def find(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each IBAN."""
    done = 0
    for candidate in _CANDIDATE.finditer(text):
        start = candidate.start()
        if start >= done and (end := _iban_end(text, *candidate.span(1))):
            yield start, end
            done = end


def _iban_end(text: str, start: int, limit: int) -> int | None:
    # Imported here because it takes a tenth of a second, and few texts get this far.
    from schwifty import IBAN, exceptions, registry

    try:
        spec = registry.get_iban_spec(text[start : start + 2].upper())
    except exceptions.InvalidCountryCode:
        return None
    # The country's length says where the number stops and the next word begins.
    characters = list(_CHARACTER.finditer(text, start, limit))[: spec.iban_length]
    end = characters[-1].end()
    compact = "".join(character[0] for character in characters).upper()
    if not spec.regex.fullmatch(compact[4:]) or text[end : end + 1].isdecimal():
        return None
    cue = cues.find_cue(text, start, end)
    if text[start + 2] == " ":
        # Standing apart, "no", "es" and "at" are more often words than countries.
        is_country = text[start : start + 2].isupper() and cue.subject is not Subject.REFERENCE
        if not is_country and cue.subject is not Subject.BANK:
            return None
    elif cue.subject is Subject.BANK:
        return end  # Even with a mistyped digit.
    ungrouped = end - start == len(compact)
    if ungrouped and (cue == (Subject.REFERENCE, True) or _CHARACTER.match(text, end)):
        return None
    return end if IBAN(compact, allow_invalid=True).is_valid else None
