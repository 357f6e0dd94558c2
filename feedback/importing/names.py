"""Guesses what a column holds from its name, by the patterns in data/column_names.toml."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from importlib.resources import files

_PATTERNS = tomllib.loads((files("feedback") / "data/column_names.toml").read_text("utf-8"))
FIELDS = ["text", "title", "id", "date", "rating", "category", "language", "source"]


@lru_cache(maxsize=4096)
def normalize(name: str) -> str:
    """Reduces a name to plain words: `reviewText` and `REVIEW_TEXT` become `review text`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:300])
    letters = unicodedata.normalize("NFKD", spaced).casefold()
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W_]+|#", bare))


def suggests(kind: str, name: str) -> bool:
    return bool(re.fullmatch(_PATTERNS[kind], normalize(name)))


def is_agent_text(name: str) -> bool:
    """Tells whether the column holds what the company wrote."""
    return "?" not in name and suggests("agent", name)


def is_within_person(name: str) -> bool:
    """Tells whether it is a field of a person, such as `author.name`."""
    outer = name.split(".")[:-1] if " " not in name else []
    return any(suggests("people", part) for part in outer)


def is_about_people(name: str) -> bool:
    last = name.rpartition(".")[2] if " " not in name else name
    return suggests("personal", last) or suggests("people", last) or is_within_person(name)


def is_familiar(name: str) -> bool:
    return len(name) < 30 and any(suggests(kind, name) for kind in FIELDS)
