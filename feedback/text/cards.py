"""Payment card numbers, told apart from the other long numbers that customers quote."""

import re
from collections.abc import Iterator

from feedback.text import cues
from feedback.text.cues import Subject

_GAP = r"(?: ?[-.] ?| {1,2}|\r?\n|\t)"
_START = re.compile(rf"(?<!\d)\d(?=(?:{_GAP}?\d){{12}})")
_GROUP = re.compile(rf"({_GAP}?)(\d{{1,19}})(?!\d)")
_PRINTED = {(16,), (15,), (19,), (4, 4, 4, 4), (4, 6, 5), (4, 4, 4, 3), (4, 6, 4), (4, 4, 4, 4, 3)}
# Prefixes and lengths in wide use. Rarer ones look too much like EANs and parcel numbers.
_ISSUED = re.compile(
    r"""(?=\d{16}$) (?: 4 | 5[0-8] | 2(?:2[2-9]|[3-6]|7[0-2]) | 220[0-4] | 35(?:2[89]|[3-8])
                      | 6(?:0|2|3[09]|4[4-9]|5|7) | 8[12] | 9792 )
      | (?=\d{15}$) 3[47] | (?=\d{14}$) 3[0689] | (?=\d{19}$) 62""",
    re.VERBOSE,
)
_EXPIRY = r"(?:0[1-9]|1[0-2])[ /.-]?(?:20)?[2-4]\d"
_SHORT_TAIL = re.compile(rf"(?:{_EXPIRY}(?:\D\d{{3,4}})?|\d{{1,3}}(?:\D{_EXPIRY})?)(?![ .-]?\d)")
_CARD_DETAILS = re.compile(
    r"[\s,;|/(-]{0,4}(?:exp(?:iry|ires|iration)?(?![a-z])|cv[vc]|valid (?:thru|until)"
    r"|(?:0[1-9]|1[0-2])/(?:20)?[2-4]\d(?![/\d]))",
    re.IGNORECASE,
)
_CODE_BEFORE = re.compile(r"(?:[A-Za-z_]|[A-Za-z\d]-|(?<![\d/])\d{1,6}[.,])\Z")
_CODE_AFTER = re.compile(r"[A-Za-z_@]|-[A-Za-z]{0,3}\d|[.,]\d{1,2}(?![\d/])")
_GROUP_BEFORE = re.compile(rf"(?<![\d/.:-])\d{{4,5}}({_GAP})\Z")


def find(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for first in _START.finditer(text):
        start = first.start()
        if start >= done and (end := _card_end(text, start, done)):
            yield start, end
            done = end


def passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _card_end(text: str, start: int, floor: int) -> int | None:
    """Returns where the card that begins at `start` ends, if one does."""
    readings = [groups for groups in _readings(text, start) if _is_whole(text, groups, floor)]
    if not readings:
        return None
    # Sixteen digits and a CVV can pass for nineteen, so the usual length is tried first.
    readings.sort(key=lambda groups: (not passes_luhn(_digits(groups)), len(_digits(groups)) != 16))
    return next((groups[-1].end() for groups in readings if _is_card(text, groups)), None)


def _readings(text: str, start: int) -> Iterator[list[re.Match[str]]]:
    """Yields each run of digit groups from `start` that is as long as a card number."""
    groups: list[re.Match[str]] = []
    length = 0
    while (group := _GROUP.match(text, start)) and (length := length + len(group[2])) <= 19:
        groups.append(group)
        start = group.end()
        if length >= 13:
            yield groups.copy()


def _is_whole(text: str, groups: list[re.Match[str]], floor: int) -> bool:
    """Tells a number from a stretch of a longer one, such as a parcel number in fours."""
    if len(groups) == 1:
        return True
    start, end = groups[0].start(), groups[-1].end()
    following = _GROUP.match(text, end)
    if following and following[1] == groups[-1][1] and not _may_follow(text, following.start(2)):
        return False
    previous = _GROUP_BEFORE.search(text, max(floor, start - 8), start)
    return not (previous and previous[1] == groups[1][1])


def _may_follow(text: str, start: int) -> bool:
    """Tells whether the digits after a card are its expiry or CVV, a date or a second card."""
    return bool(_SHORT_TAIL.match(text, start)) or any(
        _is_printed(groups) and _is_issued(_digits(groups)) for groups in _readings(text, start)
    )


def _is_card(text: str, groups: list[re.Match[str]]) -> bool:
    start, end, digits = groups[0].start(), groups[-1].end(), _digits(groups)
    cue = cues.beside(text, start, end)
    named = cue.subject is Subject.CARD
    detailed = bool(_CARD_DETAILS.match(text, end))
    if cues.in_url(text, start):
        return named and _is_issued(digits)
    if named and cue.direct:
        # No checksum here, since a mistyped number gives away nearly as much.
        return len(digits) in (15, 16) or (digits[0] in "23456" and len(groups[0][2]) >= 4)
    if _CODE_BEFORE.search(text, max(0, start - 7), start):
        return False
    if _CODE_AFTER.match(text, end) and not detailed:
        return False
    if not _is_issued(digits):
        return False
    if named or detailed:
        return cue != (Subject.REFERENCE, True) or len(groups) > 1
    if cue.subject is Subject.REFERENCE and (cue.direct or len(groups) == 1):
        return False
    return _is_printed(groups)


def _is_issued(digits: str) -> bool:
    return bool(_ISSUED.match(digits)) and passes_luhn(digits)


def _is_printed(groups: list[re.Match[str]]) -> bool:
    return tuple(len(group[2]) for group in groups) in _PRINTED


def _digits(groups: list[re.Match[str]]) -> str:
    return "".join(group[2] for group in groups)
