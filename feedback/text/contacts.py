"""Finds e-mail addresses, and phone numbers from any region."""

import re
from collections.abc import Iterator

from feedback.text import cues
from feedback.text.cues import Subject

# Not \w, which would take in the Chinese or Japanese sentence around an address.
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏА-я"
_EMAIL = re.compile(
    rf"""(?<![{_LETTER}\d_]) [{_LETTER}\d_][{_LETTER}\d_.%+'-]{{0,63}}+
    @ (?![1-4]x\.(?:png|jpe?g|webp|gif|svg))
    (?:[{_LETTER}\d-]{{1,63}}+\.){{1,8}} [{_LETTER}]{{2,24}}+""",
    re.VERBOSE,
)
# A group that runs on into a time, a price or a date is not part of the number.
_NUMBER = re.compile(
    r"""(?<![A-Za-z\d_+])
    (?:\(?\+\ ?|\()? \d++
    (?: (?:\)[ .-]?|\ ?\(|\ ?[-/]\ ?|\.|\ (?!\d\d?[/.]\d\d?[/.](?:20)?\d\d\b(?!\.\d)|24/7))
        \d++ (?![:,]\d\d\b|\ ?[ap]m\b
            | (?<!\d{3})\ (?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec))
    )*+""",
    re.VERBOSE,
)
_DIGITS = re.compile(r"\d+")
# Forms that few other numbers share.
_NATIONAL = re.compile(
    r"""(?:1[ .-]?)? (?:\([2-9]\d\d\)[ -]?|[2-9]\d\d[ .-]) [2-9]\d\d[ .-]\d{4}  # North America
    | (?=(?:\D*\d){9,12}$) \(?0[1-9]\d{0,3} (?:\D{1,3}\d{2,8}){1,4}  # A trunk zero, in groups
    | 07\d{9} | 01[5-7]\d{8,9} | 0[67]\d{8}  # British, German and French or Dutch mobiles
    | [6-9]\d{4}\ \d{5}  # India
    | 1[3-9]\d[ -]\d{4}[ -]\d{4}  # China
    | \(\d\d\)\ ?9?\d{4}[ -]\d{4}  # Brazil
    | 8\ ?\(\d{3}\)\ ?\d{3}[ -]\d\d[ -]\d\d  # Russia""",
    re.VERBOSE,
)
_OTHER_NUMBER = re.compile(
    r"""(?:\d\d?([./ -])\d\d?\1(?:19|20)\d\d | (?:19|20)\d\d([./ -])\d\d?\2\d\d?)\b  # A date
    | \d\d?([./-])\d\d?\3\d\d(?:$|\ ) | [01]\d[./]20\d\d(?:$|\D)
    | 0\d{4}-\d{4}$  # A ZIP code
    | (?:[0-2]\d|\d\d?\.)[0-5]\d\ ?-\ ?[0-2]?\d\.?[0-5]\d$  # Opening hours
    | (?:19|20)\d\d\ ?[/-]\ ?(?:19|20)\d\d$  # Years
    | \d+\.\d\d?$ | [1-9]\d?(?:[ .]\d{3})+$ | \d{1,3}(?:[ .]\d{3})*[ .]000$  # An amount
    | \d{1,3}(?:\.\d{1,3}){3}$ | \d\d?\.\d\.[\d.]+$  # An IP address or a version""",
    re.VERBOSE,
)
_CODE_BEFORE = re.compile(
    r"(?:[$€£₹¥#] ?|[A-Za-z\d][_-]|\d[,:.]|\b(?:Rs\.?|USD|EUR|INR|1Z ?\w{3} ?\w{3}) )\Z"
)
_CODE_AFTER = re.compile(
    r"(?!x\d|ext)[A-Za-z_@]|-[A-Z\d]|,\d\d\b| ?(?:[$€£₹¥%円元]|(?i:usd|eur|euros?|dollars)\b)"
)


def find_emails(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each address."""
    if "@" in text:
        yield from (address.span() for address in _EMAIL.finditer(text))


def find_phones(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each number."""
    for number in _NUMBER.finditer(text):
        start, limit = number.span()
        # Two numbers in a row read as one run of digits, but a longer run is a table or a code.
        while 7 <= limit - start <= 60 and (end := _phone_end(text, start, limit)):
            # A bracket that is not closed within the number belongs to the sentence.
            if text[start] == "(" and ")" not in text[start:end]:
                start += 1
            yield start, end
            following = _NUMBER.search(text, end, limit)
            start = following.start() if following else limit


def _phone_end(text: str, start: int, limit: int) -> int | None:
    if cues.in_url(text, start):
        return None
    ends = [group.end() for group in _DIGITS.finditer(text, start, limit)][::-1]
    if text[start:limit].lstrip("(").startswith("+"):
        return _international_end(text, start, ends)
    # A number may stop short of the run only where a count or another number follows it.
    ends = [end for end in ends if end == limit or _may_follow(text[start:end], text[end:limit])]
    return next((end for end in reversed(ends) if _is_phone(text, start, end)), None)


def _may_follow(number: str, rest: str) -> bool:
    if not _NATIONAL.fullmatch(number) or rest[0] not in " /":
        return False
    rest = rest.lstrip(" /")
    return (
        len(rest) == 1
        or (" " not in number and rest.isdigit() and len(rest) < 3)
        or bool(_NATIONAL.fullmatch(rest))
    )


def _international_end(text: str, start: int, ends: list[int]) -> int | None:
    # Imported here because few texts get this far.
    import phonenumbers

    possible = None
    for end in ends:
        number = text[start:end].lstrip("(+ ").removeprefix("00")
        if not 8 <= sum(map(str.isdigit, number)) <= 16 or _CODE_AFTER.match(text, end):
            continue
        if _OTHER_NUMBER.match(number) and "." in number:
            continue
        try:
            parsed = phonenumbers.parse("+" + number)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(parsed):
            return end
        # The library's ranges age, and people mistype, so the right length will do after a plus.
        reason = phonenumbers.is_possible_number_with_reason(parsed)
        if "+" in text[start:end] and reason == phonenumbers.ValidationResult.IS_POSSIBLE:
            possible = possible or end
    return possible


def _is_phone(text: str, start: int, end: int) -> bool:
    number = text[start:end] if ")" in text[start:end] else text[start:end].lstrip("(")
    length = sum(map(str.isdigit, number))
    if not 7 <= length <= 17 or _OTHER_NUMBER.match(number) or _CODE_AFTER.match(text, end):
        return False
    cue = cues.find_cue(text, start, end)
    if cue == (Subject.PHONE, True) and length <= 13:
        return True
    if _CODE_BEFORE.search(text, max(0, start - 12), start):
        return False
    if cue.subject in (Subject.REFERENCE, Subject.BANK) and (cue.direct or number.isdigit()):
        return False
    if number.startswith("00"):
        return _international_end(text, start, [end]) is not None
    return bool(_NATIONAL.fullmatch(number)) or (cue.subject is Subject.PHONE and 9 <= length <= 11)
