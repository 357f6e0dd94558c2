"""Month and time zone names in common languages, from Babel's copy of the Unicode locale data."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from functools import cache, lru_cache
from statistics import mode
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo, available_timezones

if TYPE_CHECKING:
    from babel import Locale

T = TypeVar("T")

LANGUAGES = "en de fr es pt it nl sv da nb fi pl cs ro el tr ru uk id hi"
# Java wrote these, and so Jira does.
OTHER_MONTHS = {"mrz": 3, "sep": 9, "fev": 2}

WEEKDAY = r"(?:[^\s\d]{2,15} )?"
MONTH = r"(?P<month>[^\s\d.,/-]{2,15})\.?"
DAY = r"(?P<day>\d{1,2})(?:\.|\.?º|°|er|st|nd|rd|th)?"
YEAR = r"(?P<year>\d{4}|\d\d)(?![\d:])(?P<rest>.*)"
SHAPES = [
    re.compile(rf"{WEEKDAY}(?:den |le )?{DAY}[ /-]?(?:de )?{MONTH},?[ /-](?:del? )?{YEAR}", re.I),
    re.compile(rf"{WEEKDAY}{MONTH} {DAY},? {YEAR}", re.I),
]
# What stands between the date and the time is a word or two, such as "um" or "a las".
CLOCK = re.compile(
    r"\D{0,12}?(?:(?P<hour>\d{1,2}) ?[:.h] ?(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    r"(?: ?(?P<half>[apπμ])\.? ?[mμ]\b\.?| ?(?:uhr|uur|hs?|hrs)\b\.?)?,? ?(?P<zone>.*)| ?[гр]\.|)",
    re.IGNORECASE,
)


def split(value: str) -> tuple[str, int, int, str]:
    """Splits a date into its year as written, month, day and the rest. Raises ValueError."""
    for shape in SHAPES:
        if (found := shape.fullmatch(value)) and (
            month := _months().get(_normalize(found["month"]))
        ):
            return found["year"], month, int(found["day"]), found["rest"]
    raise ValueError


def at_time(day: datetime, rest: str) -> tuple[datetime, str]:
    """Returns the day at the time that `rest` gives, and its zone's name. Raises ValueError."""
    found = CLOCK.fullmatch(rest)
    if not found or (not found["hour"] and rest.strip(" .гр")):
        raise ValueError
    hour, minute, second = (int(found[part] or 0) for part in ["hour", "minute", "second"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() in "pμ" else 0)
    return day.replace(hour=hour, minute=minute, second=second), (found["zone"] or "").strip("() ")


@lru_cache
def zone(name: str, year: int) -> timezone | None:
    """Returns the offset meant by a name such as "Mitteleuropäische Sommerzeit"."""
    from babel.core import get_global

    if not (found := _zones().get(_normalize(name))):
        return None
    region, is_summer = found
    known = available_timezones()
    places = [p for p, its in get_global("meta_zones").items() if its == region and p in known]
    moments = [datetime(year, 1, 15, tzinfo=ZoneInfo(place)) for place in places]
    offsets = [(m.utcoffset() or timedelta()) - (m.dst() or timedelta()) for m in moments]
    return timezone(mode(offsets) + timedelta(hours=1 if is_summer else 0)) if offsets else None


@cache
def _locales() -> list["Locale"]:
    from babel import Locale

    return [Locale(language) for language in LANGUAGES.split()]


@cache
def _months() -> dict[str, int]:
    return OTHER_MONTHS | _unambiguous(
        (name, number)
        for locale in _locales()
        for context in ["format", "stand-alone"]
        for width in ["wide", "abbreviated"]
        for number, name in locale.months[context][width].items()
    )


@cache
def _zones() -> dict[str, tuple[str, bool]]:
    return _unambiguous(
        (name, (region, season == "daylight"))
        for locale in _locales()
        for region, widths in locale.meta_zones.items()
        # Most short names, such as IST, stand for several zones.
        for width in (["long", "short"] if region.startswith("Europe") else ["long"])
        for season, name in widths.get(width, {}).items()
        if season != "generic"
    )


def _unambiguous(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    meanings = defaultdict(set)
    for name, meaning in pairs:
        meanings[_normalize(name)].add(meaning)
    return {name: found.pop() for name, found in meanings.items() if len(found) == 1}


@lru_cache(maxsize=256)
def _normalize(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).casefold().replace("’", "'")
    return re.sub("[\u0300-\u036f.]", "", letters)
