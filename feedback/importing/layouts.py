"""Reads data/layouts.toml, which describes its fields."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files


@dataclass(frozen=True)
class Layout:
    name: str = ""
    source: str | None = None
    requires: list[str] = field(default_factory=list)
    requires_question: bool = False
    header_rows: int = 1
    marker: str = ""
    name_rows: list[int] = field(default_factory=lambda: [0])
    unnamed: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    closed: str = ""
    id_pattern: str = ""
    date_order: str = ""
    verbatim: bool = False

    @property
    def default_source(self) -> str:
        return self.name if self.source is None else self.source

    def is_closed(self, labels: Iterable[str]) -> bool:
        return bool(self.closed) and any(re.fullmatch(self.closed, label) for label in labels)

    def role_of(self, labels: Iterable[str]) -> str | None:
        for label in labels:
            for role, pattern in self.roles.items():
                if re.fullmatch(pattern, label, re.IGNORECASE):
                    return role
        return None


PLAIN = Layout()
_LAYOUTS = tomllib.loads((files("feedback") / "data/layouts.toml").read_text(encoding="utf-8"))
KNOWN = [Layout(**fields) for fields in _LAYOUTS["layout"]]


def recognise(header: Iterable[str]) -> Layout:
    names = {name.strip().casefold() for name in header}
    asks = any("?" in name for name in names)
    for layout in KNOWN:
        has_names = names >= {name.casefold() for name in layout.requires}
        if has_names and (asks or not layout.requires_question):
            return layout
    return PLAIN
