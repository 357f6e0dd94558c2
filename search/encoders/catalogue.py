"""The models that Embedsite suggests, and what is known about them before they are fetched."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files

_DATA = tomllib.loads((files("search") / "data/models.toml").read_text("utf-8"))
STANDARD = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# A model's page or one of its tabs. Only the main branch matches, since that is what is downloaded.
HUB_ADDRESS = re.compile(
    r"""(https?://)?(www\.)?(huggingface|hf)\.co/
    (?!(datasets|spaces|collections|models)\b(?![.-]))
    (?P<name>[\w.-]+(/[\w.-]+)??)
    (/(tree|blob|resolve|commits)/main(/[^?#]*)?|/discussions(/\d+)?)?
    /?([?#].*)?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Entry:
    name: str
    summary: str
    dimension: int | None = None
    token_limit: int | None = None
    languages: str = ""
    licence: str = ""
    megabytes: int | None = None

    @property
    def title(self) -> str:
        return short(self.name)

    @property
    def prefixes(self) -> tuple[str, str]:
        return prefixes(self.name) or ("", "")


LOCAL = [Entry(**fields) for fields in _DATA["local"]]


def short(name: str) -> str:
    """Returns the name without its publisher or parent folders."""
    return name if re.match(r"\w\w+:", name) else re.split(r"[/\\]", name)[-1]


def without_address(name: str) -> str:
    """Returns the model's name from its address on Hugging Face, and anything else unchanged."""
    found = HUB_ADDRESS.fullmatch(name.strip())
    return found["name"] if found else name


def full_name(name: str) -> str:
    """Returns publisher/model for a catalogue title or an address, and anything else unchanged."""
    name = without_address(name)
    return next((entry.name for entry in LOCAL if entry.title.lower() == name.lower()), name)


def prices(kind: str) -> dict[str, float]:
    """Returns each hosted model's list price, in US dollars for a million tokens."""
    return {entry["model"]: entry["price"] for entry in _DATA["hosted"] if entry["kind"] == kind}


def prefixes(name: str) -> tuple[str, str] | None:
    """Returns the query and passage prefixes of the model's family, if it is a known one."""
    for family, (query, passage) in _DATA["prefixes"].items():
        if re.fullmatch(rf"(.*[/:\\])?{family}(:.*)?", name, re.IGNORECASE):
            return query, passage
    return None
