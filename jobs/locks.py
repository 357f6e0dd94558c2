"""Locks that every thread and process of a site shares, and that are freed if the holder dies."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error
from filelock import FileLock, Timeout

from core.database import IS_POSTGRES, lock_key
from core.sql import fetch

_here: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_wanted: set[str] = set()


@contextmanager
def if_free(name: str) -> Iterator[bool]:
    """Gives whether the lock is now held."""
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
    """For a task whose work, if it is under way already, will be finished by whoever has it."""
    with if_free(name) as held:
        return held and bool(work())


def repeat_here(name: str, work: Callable[[], object]) -> None:
    """On one thread of each process, until there is nothing to do and nobody has asked again."""
    _wanted.add(name)
    while name in _wanted and _here[name].acquire(blocking=False):
        try:
            _wanted.discard(name)
            while work():
                pass
        finally:
            _here[name].release()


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
