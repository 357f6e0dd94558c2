"""Splits items into batches that are bounded in both count and characters."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
CHARACTERS = 5_000_000


def batches(
    items: Iterable[T], size: Callable[[T], int], max_items: int, max_characters: int = CHARACTERS
) -> Iterator[list[T]]:
    rest = iter(items)
    while True:
        batch, total = [], 0
        for item in islice(rest, max_items):
            batch.append(item)
            total += size(item)
            if total > max_characters:
                break
        if not batch:
            return
        yield batch
