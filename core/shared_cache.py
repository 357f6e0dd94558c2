"""Short notes that a site's processes share through Redis, and can do without while it is away."""

from typing import Any

from django.core.cache import cache
from redis import RedisError

from core.outages import Outage

outage = Outage("The cache")


def read(key: str, default: Any, if_away: Any) -> Any:
    if not outage.is_active:
        with outage.catching(RedisError):
            return cache.get(key, default)
    return if_away


def write(key: str, value: Any, seconds: float) -> None:
    if not outage.is_active:
        with outage.catching(RedisError):
            cache.set(key, value, seconds)
