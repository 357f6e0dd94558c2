"""Tells whether a separate worker is running, by a key that its sweeps renew in Redis."""

from django.conf import settings

from core import shared_cache

KEY = "worker-seen"
SECONDS = 30


def note_worker() -> None:
    if settings.REDIS_URL:
        shared_cache.write(KEY, True, SECONDS)


def is_worker_missing() -> bool:
    """Whether no worker has swept lately. While Redis is away, nobody can tell."""
    return bool(settings.REDIS_URL) and not shared_cache.read(KEY, default=False, if_away=True)
