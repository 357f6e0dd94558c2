import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

SECONDS = 10


class Outage:
    """After a failure, a service is left alone for a while so that no request waits for it."""

    def __init__(self, service: str) -> None:
        self._service = service
        self._until = 0.0

    @property
    def is_on(self) -> bool:
        return time.monotonic() < self._until

    @contextmanager
    def begun_by(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kind as error:
            self._until = time.monotonic() + SECONDS
            logger.warning("%s cannot be reached (%s).", self._service, type(error).__name__)
