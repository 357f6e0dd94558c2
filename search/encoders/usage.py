"""Counts the tokens that hosted providers charge for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Meter:
    tokens: int = 0


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metered() -> Iterator[Meter]:
    """Counts this thread's requests alone, since workspaces share an encoder."""
    outer = _meter.set(meter := Meter())
    try:
        yield meter
    finally:
        _meter.reset(outer)


def record(tokens: int) -> None:
    if meter := _meter.get():
        meter.tokens += tokens


def likely_tokens(characters: int, utf8_bytes: int) -> int:
    """Estimates tokens: about four characters each in English, far fewer in other scripts."""
    return round(characters / 4 + (utf8_bytes - characters) / 4)


def most_tokens(text: str) -> int:
    """Returns an upper bound for any tokenizer: a token for each byte, and a few markers."""
    return len(text.encode()) + 4
