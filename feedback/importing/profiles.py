"""Describes a column by its name and its first values."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from django.utils.functional import cached_property

from feedback.importing import dates, names, rounded_ids, values
from feedback.importing.readers.table import Column

CONTACT = re.compile(
    r"([^<>]*<)?[^@\s]+@[^@\s]+\.\w+>?|\d{1,3}(\.\d{1,3}){3}|(?=.*(::|(:.*){7}))[0-9a-f:]{3,39}",
    re.IGNORECASE,
)
ADDRESS = r"[^@\s\",;]{1,64}@[^@\s\",;]{1,99}\.\w+"
ADDRESSES = re.compile(rf"{ADDRESS}([,; ]+{ADDRESS})+[,; ]*")
# Within a list or an object, as JSON or Python writes it.
PERSON = re.compile(
    r"""\w@[\w-]{1,63}\.\w|["'](e-?mail\w*|phone|author|(display|first|last|full|user|screen)_?name)["']:""",
    re.IGNORECASE,
)
UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
LANGUAGE = re.compile(r"(ar|de|en|es|fr|hi|it|ja|ko|mr|nl|pl|pt|ru|sv|tr|zh)([-_][A-Za-z]{2,4})?")
# Scripts that put no spaces between words.
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}")


@dataclass(frozen=True)
class Profile:
    column: Column
    values: list[str]  # None of them empty.

    @property
    def name(self) -> str:
        return self.column.name

    def name_suggests(self, kind: str) -> bool:
        """Tells whether the column's name suggests this kind of content.

        The last part of a nested JSON field's name counts too.
        """
        last = self.name.rpartition(".")[2] if " " not in self.name else self.name
        nested = kind in ("text", "title", "rating", "personal") and names.suggests(kind, last)
        return nested or names.suggests(kind, self.name)

    def share(self, test: Callable[[str], object]) -> float:
        """Returns the share of the first values that pass the test."""
        given = [value[:200] for value in self.values[:50] if value.lower() not in values.MISSING]
        return sum(bool(test(value)) for value in given) / len(given) if given else 0

    @cached_property
    def variety(self) -> float:
        return len(set(self.values)) / max(len(self.values), 1)

    @cached_property
    def words(self) -> float:
        total = sum(len(value.split()) + len(UNSPACED.findall(value)) for value in self.values)
        return total / max(len(self.values), 1)

    @cached_property
    def is_wordy(self) -> bool:
        """Tells whether it holds mostly words, rather than numbers, dates or links."""
        words = self.share(lambda value: re.search(r"[^\W\d]{2}", value))
        links = self.share(lambda value: re.fullmatch(r"\w+://\S+|[\[{].*", value))
        return words > 0.5 and links < 0.5 and not self.holds_dates()

    def is_question(self) -> bool:
        return "?" in self.name or len(self.name.split()) >= 5

    def is_free_text(self) -> bool:
        if self.values and set(self.values) <= set(self.column.labels[1:]):  # A box to tick.
            return False
        enough = 2 if self.is_question() and len(self.values) >= 10 and self.variety > 0.6 else 3
        return self.is_wordy and self.variety >= 0.5 and self.words >= enough

    def is_personal(self) -> bool:
        return self.name_suggests("personal") or self.share(CONTACT.fullmatch) >= 0.5

    def holds_people(self) -> bool:
        """Tells whether it names people, alone or within lists and objects.

        A count of them does not.
        """
        if names.is_within_person(self.name):
            return not any(map(self.name_suggests, ["text", "title", "rating"]))
        if names.is_about_people(self.name):
            return self.share(dates.NUMBER.fullmatch) < 1 or self.share(lambda v: len(v) > 6) > 0
        nested = [value for value in self.values if value[0] + value[-1] in ("[]", "{}")]
        if any(PERSON.search(value[:20_000]) for value in nested):
            return True
        return self.share(lambda v: CONTACT.fullmatch(v) or ADDRESSES.fullmatch(v)) >= 0.3

    def is_agent_text(self) -> bool:
        return names.is_agent_text(self.name) or (
            self.name_suggests("reply") and not self.is_question()
        )

    def is_index(self) -> bool:
        """Tells whether it holds the row numbers that pandas and R write."""
        unnamed = self.column.is_unnamed or self.name_suggests("index")
        return unnamed and self.variety == 1 and self.share(str.isdecimal) == 1

    def holds_names(self) -> bool:
        named = self.share(lambda value: len(value.split()) in (2, 3) and value.istitle())
        # With no name to go by, a few are enough.
        enough = 2 if self.column.is_unnamed else 5
        return len(self.values) >= enough and self.variety > 0.8 and named > 0.8

    def holds_rounded(self) -> bool:
        """Tells whether a spreadsheet has rounded it, so that distinct ids now repeat."""
        detector = rounded_ids.RoundingDetector(is_spreadsheet=False)
        for value in self.values:
            detector.add(value)
        return bool(detector.example())

    def holds_dates(self) -> bool:
        return self.share(lambda v: not dates.NUMBER.fullmatch(v) and dates.is_date(v)) >= 0.8

    def can_hold(self, test: Callable[[str], object]) -> bool:
        """Tells whether half the values pass the test, or there are none.

        This low bar is for a column whose name already says what it is.
        """
        return self.share(test) >= 0.5 or not self.share(bool)


def is_rating(value: str, most: float = 100) -> bool:
    try:
        return values.rating(value) <= most
    except ValueError:
        return False
