"""Tells whether a separate worker is running, by a key that its sweeps renew in Redis."""

from django.conf import settings
from django.core.cache import cache
from redis import RedisError

from core.outages import Outage

KEY = "worker-seen"
SECONDS = 30

_redis = Outage("The cache")


def note_worker() -> None:
    if settings.REDIS_URL and not _redis.is_active:
        with _redis.catching(RedisError):
            cache.set(KEY, True, SECONDS)


def is_worker_missing() -> bool:
    """Whether no worker has swept lately. While Redis is away, nobody can tell."""
    if settings.REDIS_URL and not _redis.is_active:
        with _redis.catching(RedisError):
            return not cache.get(KEY)
    return False
