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
    """English has about four characters a token; other scripts have far fewer."""
    return round(characters / 4 + (utf8_bytes - characters) / 4)


def most_tokens(text: str) -> int:
    """No tokenizer makes more than one of each byte, besides a few markers."""
    return len(text.encode()) + 4
