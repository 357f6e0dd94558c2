"""Tells the company's own replies from what customers wrote. Reads data/sides.toml."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files

from feedback.importing import names

_PATTERNS = tomllib.loads((files("feedback") / "data/sides.toml").read_text("utf-8"))
COMPANY = ("company", "perhaps_company")
COLUMN_KINDS = ("from_customer", "from_company", "side", "perhaps_side")


@lru_cache(maxsize=1024)
def side(column: str, value: str) -> str:
    """Returns the key in sides.toml that the cell stands for, or ""."""
    word = names.normalize(value.removesuffix(".0"))
    found = next((key for key, pattern in _PATTERNS.items() if re.fullmatch(pattern, word)), "")
    if found not in ("yes", "no"):
        return found
    if names.suggests("from_customer", column):
        return "customer" if found == "yes" else "company"
    if names.suggests("from_company", column):
        return "company" if found == "yes" else "customer"
    return ""


def is_company(column: str, value: str) -> bool:
    return side(column, value[:60]) in COMPANY


def may_name_side(column: str) -> bool:
    """Tells whether a column of this name could say which side wrote each row."""
    return any(names.suggests(kind, column) for kind in COLUMN_KINDS)


def names_side(column: str, cells: list[str], in_conversation: bool) -> bool:
    """Tells whether this column, with these cells, says which side wrote each row."""
    if not cells or not may_name_side(column):
        return False
    found = [side(column, cell[:60]) for cell in cells]
    if found.count("") > len(found) / 10:
        return False
    if not names.suggests("perhaps_side", column):
        return True
    # In a survey, "role" is the respondent's job, and an admin is a customer too.
    return "customer" in found and (in_conversation or "company" in found)
