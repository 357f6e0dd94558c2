from django.conf import settings
from filelock import BaseFileLock, FileLock


def exclusive(name: str) -> BaseFileLock:
    """Shared by every thread and process on this data folder, and freed if its holder dies."""
    return FileLock(settings.DATA_DIR / f"{name}.lock")
