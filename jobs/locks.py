from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from filelock import BaseFileLock, FileLock, Timeout


def exclusive(name: str) -> BaseFileLock:
    """Shared by every thread and process on this data folder, and freed if its holder dies."""
    return FileLock(settings.DATA_DIR / f"{name}.lock")


def unless_busy(name: str, work: Callable[[], object]) -> bool:
    """For a task whose work, if it is under way already, will be finished by whoever has it."""
    lock = exclusive(name)
    with suppress(Timeout), lock.acquire(blocking=False):
        return bool(work())
    return False
