"""Parses dates as people and their tools write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser

from feedback import limits
from feedback.importing import local_dates

DAY, MONTH = "day", "month"
AMBIGUOUS = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?!\d)(.*)")
YEAR_FIRST = re.compile(r"(\d{4})[./年년-] ?(\d{1,2})[./月월-] ?(\d{1,2})(?!\d)[日일]?(.*)")
NUMBER = re.compile(r"\d+([.,]\d+)?")
HALF_OF_DAY = re.compile("(?P<am>午前|上午|오전)|午後|下午|오후")
MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# dateutil would read GMT+5 the POSIX way, as five hours behind.
NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")
# Hours from UTC. IST is left out: it is Indian, Irish and Israeli time.
ZONES = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001


class OrderDetector:
    """Works out from a column's values whether the day or the month comes first."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.examples: dict[str, str] = {}
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        if match := AMBIGUOUS.match(value):
            first, second = int(match[1]), int(match[2])
            if first != second and min(first, second) <= 12 and max(first, second) <= 31:
                if first > 12:
                    self.examples.setdefault(DAY, value)
                elif second > 12:
                    self.examples.setdefault(MONTH, value)
                else:
                    self.examples.setdefault("", value)

    def order(self) -> str | None:
        """Returns DAY or MONTH, or None if the values are ambiguous or contradictory."""
        proven = self.examples.keys() - {""}
        if len(proven) == 1:
            return proven.pop()
        return None if self.examples else DAY

    def contradicts_itself(self) -> bool:
        return self.examples.keys() >= {DAY, MONTH}


def parse(value: str, order: str, zone: tzinfo) -> datetime:
    """Parses a date to UTC, using `zone` if it names none. Raises ValueError."""
    try:
        moment = _parse_any_format(value[:150], order)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        if moment.year > 1 and limits.EARLIEST <= moment < limits.LATEST:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError, parser.ParserError):
        pass
    except KeyError as error:
        raise ValueError(f"The time zone {error} is unknown or ambiguous.") from None
    raise ValueError(f"'{value[:60]}' cannot be read as a date.")


def is_date(value: str) -> bool:
    for order in [DAY, MONTH]:
        with suppress(ValueError):
            return bool(parse(value, order, UTC))
    return False


def _parse_any_format(value: str, order: str) -> datetime:
    if NUMBER.fullmatch(value):
        return _from_number(value)
    if value[4:5] == value[7:8] == "-":
        with suppress(ValueError):  # The usual case, and ten times quicker.
            return datetime.fromisoformat(value)
    if match := AMBIGUOUS.fullmatch(value):
        day, month = (match[1], match[2]) if order == DAY else (match[2], match[1])
        return _with_time(_year(match[3]), int(month), int(day), match[4])
    if match := YEAR_FIRST.fullmatch(value):
        return _with_time(int(match[1]), int(match[2]), int(match[3]), match[4])
    return _with_month_name(re.sub(r" \(.*\)$", "", value))


def _with_month_name(value: str) -> datetime:
    if MONTH_NAME.search(value):
        with suppress(ValueError, KeyError):  # English, or else a name that starts alike.
            return _free_form(value)
    year, month, day, rest = local_dates.split(value)
    return _with_local_time(datetime(_year(year), month, day), rest)  # noqa: DTZ001


def _year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < 70 else 1900)


def _with_time(year: int, month: int, day: int, rest: str) -> datetime:
    midnight = datetime(year, month, day)  # noqa: DTZ001
    if half := HALF_OF_DAY.search(rest):
        rest = f" {rest.replace(half[0], '').strip()} {'AM' if half['am'] else 'PM'}"
    text = f"{midnight:%Y-%m-%d}{rest}"
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    with suppress(ValueError, KeyError):
        return _free_form(text)
    return _with_local_time(midnight, rest)


def _with_local_time(midnight: datetime, rest: str) -> datetime:
    moment, zone_name = local_dates.at_time(midnight, rest)
    if not zone_name:
        return moment
    if zone := local_dates.zone(zone_name, moment.year):
        return moment.replace(tzinfo=zone)
    return _free_form(f"{moment} {zone_name}")


def _free_form(text: str) -> datetime:
    # The default's year marks a date that gave none.
    return parser.parse(
        NAMED_OFFSET.sub("", text),
        default=datetime.min,  # noqa: DTZ901
        tzinfos=lambda name, offset: ZONES[name] * 3600 if name and not offset else offset,
    )


def _from_number(value: str) -> datetime:
    number = float(value.replace(",", "."))
    if 20_000 < number < 80_000:
        return SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if len(value) == 8:
        return datetime.fromisoformat(value)
    if 1e8 < number < 4e12:
        return datetime.fromtimestamp(number if number < 4e9 else number / 1000, UTC)
    raise ValueError
