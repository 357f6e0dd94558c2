"""Locks that every thread and process of a site shares, and that are freed if the holder dies."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from core.database import dialect


@contextmanager
def if_free(name: str) -> Iterator[bool]:
    """Take the lock without waiting, and yield whether it was free."""
    with dialect().try_lock(name) as held:
        yield held


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Wait for the lock, and hold it."""
    # A statement that waited would deadlock with a holder that is building an index.
    while True:
        with if_free(name) as held:
            if held:
                yield
                return
        time.sleep(0.05)


def unless_busy(name: str, work: Callable[[], object]) -> bool:
    """Do the work unless someone else holds the lock.

    Return True if it ran and gave something true.
    """
    with if_free(name) as held:
        return held and bool(work())


def is_held(name: str) -> bool:
    with if_free(name) as free:
        return not free
