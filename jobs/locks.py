"""Locks that every thread and process of a site shares, and that are freed if the holder dies."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error
from filelock import FileLock, Timeout

from core.database import IS_POSTGRES, lock_key
from core.sql import fetch


@contextmanager
def if_free(name: str) -> Iterator[bool]:
    """Takes the lock without waiting, and gives whether it was free."""
    with (_advisory if IS_POSTGRES else _file)(name) as held:
        yield held


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    # A statement that waited would deadlock with a holder that is building an index.
    while True:
        with if_free(name) as held:
            if held:
                yield
                return
        time.sleep(0.05)


def unless_busy(name: str, work: Callable[[], object]) -> bool:
    """Does the work unless someone else holds the lock. True if `work` gave something true."""
    with if_free(name) as held:
        return held and bool(work())


def is_held(name: str) -> bool:
    with if_free(name) as free:
        return not free


@contextmanager
def _file(name: str) -> Iterator[bool]:
    lock = FileLock(settings.DATA_DIR / "locks" / name)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def _advisory(name: str) -> Iterator[bool]:
    [(held,)] = fetch("SELECT pg_try_advisory_lock(%s)", [lock_key(name)])
    try:
        yield held
    finally:
        if held:
            with suppress(Error):  # A connection that is lost takes its locks with it.
                fetch("SELECT pg_advisory_unlock(%s)", [lock_key(name)])
