"""Limits on failed logins and on API calls. Without Redis, each process counts for itself."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass

from django.core.cache import BaseCache, caches
from redis import RedisError

from core.shared_cache import outage


@dataclass(frozen=True)
class Limit:
    """Allows a subject at most so many uses in each fixed window of time."""

    subject: str
    most: int
    seconds: int

    def take(self) -> bool:
        """Count one use, and return whether it is within the limit."""
        return self._add(1) <= self.most

    def give_back(self) -> None:
        """Undo the count of one use."""
        self._add(-1)

    @property
    def seconds_left(self) -> float:
        return self.seconds - time.time() % self.seconds

    def _add(self, amount: int) -> int:
        window = int(time.time() // self.seconds)
        key = hashlib.sha256(ascii((self.subject, window)).encode()).hexdigest()
        if not outage.is_active:
            with outage.catching(RedisError):
                return self._count(caches["default"], key, amount)
        return self._count(caches["process"], key, amount)

    def _count(self, cache: BaseCache, key: str, amount: int) -> int:
        with suppress(ValueError):
            return cache.incr(key, amount)
        return amount if cache.add(key, amount, self.seconds) else cache.incr(key, amount)
