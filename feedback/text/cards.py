"""Finds payment card numbers among the other long numbers that customers quote."""

import re
from collections.abc import Iterator

from feedback.text import cues
from feedback.text.cues import Subject

# Each is a gap and the digits after it.
Groups = list[re.Match[str]]

_GAP = r"(?: ?[-.] ?| {1,2}|\r?\n|[\t/])"
# Thirteen digits or more. A short group starts a number only where no other is just before it.
_START = re.compile(
    rf"\d(?<!\d\d)(?:(?=\d{{3}})|(?<!\d\W\d)(?<!\d\W\W\d)(?<!\d\W\W\W\d))(?=(?:{_GAP}?\d){{12}})"
)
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
_SHORT_TAIL = re.compile(
    rf"(?:{_EXPIRY}(?:\D\d{{3,4}})?|\d{{1,3}}(?:\D{_EXPIRY})?)(?![ .-]?\d)|\d{{1,4}}[/.-]\d\d?\b"
)
_CARD_DETAILS = re.compile(
    r"[\s,;|/(-]{0,4}(?:(?P<word>exp(?:iry|iration)?(?![a-z])|cv[vc]|valid thru)"
    r"|(?:0[1-9]|1[0-2])/(?:20)?[2-4]\d(?![/\d]))",
    re.IGNORECASE,
)
_CODE_BEFORE = re.compile(r"(?:[A-Za-z]|[A-Za-z\d][_-]|(?<![\d/])\d{1,6}[.,])\Z")
_CODE_AFTER = re.compile(r"[A-Za-z@]|_\w|-[A-Za-z]{0,3}\d|[.,]\d{1,2}(?![\d/])")
_GROUP_BEFORE = re.compile(rf"(?<![\d/.:-])(?!20[1-3])\d{{4}}({_GAP})(?=\d{{1,12}}\1\d)")


def find(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each card number."""
    done = 0
    for first in _START.finditer(text):
        start = first.start()
        if start < done or _continues_number(text, start, done):
            continue
        candidates = [groups for groups in _candidates(text, start) if _ends_number(text, groups)]
        for groups in sorted(candidates, key=_rank):
            if _is_card(text, groups):
                done = groups[-1].end()
                yield start, done
                break


def passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _rank(groups: Groups) -> tuple[int, int]:
    """Ranks candidates: the longest valid number first, and then the usual length."""
    digits = _digits(groups)
    return (0, -len(digits)) if _is_issued(digits) else (1, abs(len(digits) - 16))


def _candidates(text: str, start: int) -> Iterator[Groups]:
    """Yields each run of digit groups from `start` that is as long as a card number."""
    groups: Groups = []
    length = 0
    while (group := _GROUP.match(text, start)) and (length := length + len(group[2])) <= 19:
        groups.append(group)
        start = group.end()
        if length >= 13:
            yield groups.copy()


def _continues_number(text: str, start: int, floor: int) -> bool:
    """Tells whether `start` is within a longer number, such as a parcel number in fours."""
    groups = _GROUP_BEFORE.finditer(text, max(floor, start - 8), start + 16)
    return any(group.end() == start for group in groups)


def _ends_number(text: str, groups: Groups) -> bool:
    following = _GROUP.match(text, groups[-1].end())
    if not following or following[1] != groups[-1][1]:
        return True
    return _may_follow(text, following.start(2))


def _may_follow(text: str, start: int) -> bool:
    """Tells whether the digits after a card are its expiry or CVV, a date or a second card."""
    return bool(_SHORT_TAIL.match(text, start)) or any(
        _is_printed(groups) and _is_issued(_digits(groups)) for groups in _candidates(text, start)
    )


def _is_card(text: str, groups: Groups) -> bool:
    start, end, digits = groups[0].start(), groups[-1].end(), _digits(groups)
    cue = cues.find_cue(text, start, end)
    named = cue.subject is Subject.CARD
    details = _CARD_DETAILS.match(text, end)
    if cues.in_url(text, start):
        return named and _is_issued(digits)
    if named and cue.direct:
        # A number with a digit wrong, lost or doubled gives away nearly as much as the right one.
        if len(digits) in (15, 16) or (len(digits) == 17 and len(groups[0][2]) >= 4):
            return True
        is_plausible = digits[0] in "23456" and len(groups[0][2]) >= 4
        return is_plausible and (_is_printed(groups) or passes_luhn(digits))
    if _CODE_BEFORE.search(text, max(0, start - 7), start):
        return False
    if _CODE_AFTER.match(text, end) and not details:
        return False
    if not _is_issued(digits):
        return False
    if cue == (Subject.REFERENCE, True):
        return bool(details and details["word"])
    if named or details:
        return True
    return _is_printed(groups) and (cue.subject is not Subject.REFERENCE or len(groups) > 1)


def _is_issued(digits: str) -> bool:
    return bool(_ISSUED.match(digits)) and passes_luhn(digits)


def _is_printed(groups: Groups) -> bool:
    return tuple(len(group[2]) for group in groups) in _PRINTED


def _digits(groups: Groups) -> str:
    return "".join(group[2] for group in groups)
