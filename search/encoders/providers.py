"""The hosted services that the operator has set up, which is done in the environment alone."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from search.encoders import catalogue

PREFIX = "EMBEDSITE_PROVIDER_"
VARIABLE = re.compile(rf"{PREFIX}([A-Z0-9]{{2,}})_(URL|KEY|KIND|API_VERSION|PRICE)")


@dataclass(frozen=True)
class Caps:
    inputs: int
    request_tokens: int
    input_tokens: int | None  # None where it depends on the model, and has to be measured.
    url: str = ""


KINDS = {
    "openai": Caps(2_048, 300_000, 8_192, "https://api.openai.com/v1"),
    "azure": Caps(2_048, 300_000, 8_192),
    "gemini": Caps(100, 20_000, 2_048, "https://generativelanguage.googleapis.com/v1beta/openai"),
    "ollama": Caps(32, 16_000, None),
    "compatible": Caps(32, 16_000, None),
}


@dataclass(frozen=True)
class Provider:
    name: str
    kind: str
    # An address can hold a password too. Neither may show in a traceback.
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    api_version: str = "2024-10-21"
    stated_price: float | None = None

    @property
    def caps(self) -> Caps:
        return KINDS[self.kind]

    def price(self, model: str) -> float | None:
        """Returns the price in US dollars for a million tokens."""
        if self.stated_price is not None:
            return self.stated_price
        return catalogue.prices(self.kind).get(model)


def from_environment(environment: Mapping[str, str]) -> dict[str, Provider]:
    given: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for variable, value in environment.items():
        if variable.startswith(PREFIX) and value.strip():
            if not (match := VARIABLE.fullmatch(variable)):
                raise ValueError(
                    f"{variable} is not a provider's URL, KEY, KIND, API_VERSION or PRICE."
                )
            given[match[1].lower()][match[2]] = value.strip()
    return {name: _provider(name, values) for name, values in given.items()}


def _provider(name: str, values: dict[str, str]) -> Provider:
    variable = f"{PREFIX}{name.upper()}"
    kind = values.get("KIND", name if name in KINDS else "compatible").lower()
    if kind not in KINDS:
        raise ValueError(f"{variable}_KIND must be one of {', '.join(KINDS)}.")
    if not re.match(r"https?://.", url := values.get("URL", KINDS[kind].url)):
        raise ValueError(f"{variable}_URL must be an http:// or https:// address.")
    if not re.fullmatch(r"[!-~]*", key := values.get("KEY", "")):
        raise ValueError(f"{variable}_KEY holds a space or a character that is not ASCII.")
    if (price := values.get("PRICE")) and not re.fullmatch(r"\d*\.?\d+", price):
        raise ValueError(f"{variable}_PRICE must be a number of dollars for a million tokens.")
    version = values.get("API_VERSION", Provider.api_version)
    return Provider(name, kind, url, key, version, float(price) if price else None)
