"""Notices ids that a spreadsheet has rounded, after which different rows can share one."""

import re
from typing import Any

from feedback.importing import values

SCIENTIFIC = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)0?[1-9]\d")
# A spreadsheet keeps this many digits of a number, and writes zeros for the rest.
KEPT_DIGITS = 15


class Inexact(str):
    """The digits of a spreadsheet's number that is too large to be stored exactly."""


class RoundingDetector:
    """Works out from a column's cells whether a spreadsheet has rounded them."""

    def __init__(self, is_spreadsheet: bool) -> None:
        self._is_spreadsheet = is_spreadsheet
        self._certain = ""
        self._zeroed = ""
        self._zeros = 0
        self._has_exact = False

    def add(self, cell: Any) -> None:
        text = values.tidy(cell)
        if isinstance(cell, Inexact) or SCIENTIFIC.fullmatch(text):
            self._certain = self._certain or text
        elif len(text) > KEPT_DIGITS and text.isdecimal():
            if text[KEPT_DIGITS:].strip("0"):
                self._has_exact = True
            else:
                self._zeroed = self._zeroed or text
                self._zeros += len(text) - KEPT_DIGITS

    def example(self) -> str:
        """Returns a rounded id, or "".

        One id in ten ends in a zero by chance, so all the long ones must.
        """
        # Outside a spreadsheet it takes more: 16 digits may be a time in microseconds.
        is_telling = self._is_spreadsheet or (self._zeros >= 6 and len(self._zeroed) > 16)
        return self._certain or (self._zeroed if is_telling and not self._has_exact else "")
