"""A circuit breaker for services that the site can do without for a while."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

SECONDS = 10


class Outage:
    """Tracks whether a service failed lately.

    It is then left alone, so that no request waits for it.
    """

    def __init__(self, service: str) -> None:
        self._service = service
        self._until = 0.0

    @property
    def is_active(self) -> bool:
        return time.monotonic() < self._until

    @contextmanager
    def catching(self, *kinds: type[Exception]) -> Iterator[None]:
        """Log and swallow an error of these kinds, and start the outage."""
        try:
            yield
        except kinds as error:
            self._until = time.monotonic() + SECONDS
            logger.warning("%s cannot be reached (%s).", self._service, type(error).__name__)
