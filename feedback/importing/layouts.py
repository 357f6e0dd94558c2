"""Recognises other tools' exports, from data/layouts.toml, which describes a layout's fields."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from zoneinfo import available_timezones


@dataclass(frozen=True)
class Layout:
    name: str = ""
    source: str | None = None
    requires: list[str] = field(default_factory=list)
    requires_one_of: list[list[str]] = field(default_factory=lambda: [[]])
    requires_roles: list[str] = field(default_factory=list)
    requires_question: bool = False
    requires_below: str = ""
    items: list[str] = field(default_factory=list)
    header_rows: int = 1
    marker: str = ""
    name_rows: list[int] = field(default_factory=lambda: [0])
    unnamed: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    closed: str = ""
    agents: str = ""
    one_text: bool = False
    skip: dict[str, str] = field(default_factory=dict)
    id_pattern: str = ""
    zone_pattern: str = ""
    date_order: str = ""
    verbatim: bool = False

    @property
    def default_source(self) -> str:
        return self.name if self.source is None else self.source

    def is_closed(self, labels: Iterable[str]) -> bool:
        return bool(self.closed) and any(re.fullmatch(self.closed, label) for label in labels)

    def is_agent_text(self, name: str) -> bool:
        return bool(self.agents) and _matches(self.agents, name)

    def role_of(self, labels: Iterable[str]) -> str | None:
        for label in labels:
            if self.is_agent_text(label):
                return "ignore"
            for role, pattern in self.roles.items():
                if _matches(pattern, label):
                    return role
        return None

    def time_zone(self, labels: Iterable[str]) -> str:
        """Returns the zone that a column's header cells name, or ""."""
        found = re.search(self.zone_pattern, " ".join(labels)) if self.zone_pattern else None
        if not found:
            return ""
        if found[1] == "Z":
            return "UTC"
        return found[1] if found[1] in available_timezones() else ""

    def fits(self, names: set[str], below: Collection[str]) -> bool:
        """Tells whether a header row of these names, in lower case, is this layout's."""

        def has(required: list[str]) -> bool:
            return all(name.casefold() in names for name in required)

        def has_match(pattern: str, cells: Collection[str]) -> bool:
            return any(_matches(pattern, cell) for cell in cells)

        return (
            has(self.requires)
            and any(map(has, self.requires_one_of))
            and all(has_match(self.roles[role], names) for role in self.requires_roles)
            and (not self.requires_question or any("?" in name for name in names))
            and (not self.requires_below or has_match(self.requires_below, below))
        )


def _matches(pattern: str, cell: str) -> bool:
    return bool(re.fullmatch(pattern, unicodedata.normalize("NFC", cell), re.IGNORECASE))


PLAIN = Layout()
_LAYOUTS = tomllib.loads((files("feedback") / "data/layouts.toml").read_text(encoding="utf-8"))
KNOWN = [Layout(**fields) for fields in _LAYOUTS["layout"]]


def recognise(header: Iterable[str], below: Collection[str] = ()) -> Layout:
    names = {name.strip().casefold() for name in header}
    return next((layout for layout in KNOWN if layout.fits(names, below)), PLAIN)
