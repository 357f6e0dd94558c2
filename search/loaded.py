"""The models that this process holds in memory."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from search.encoders import loading, stock
from search.encoders.encoder import Encoder
from search.encoders.spec import ModelError, ModelSpec
from search.models import ModelVersion

RETRY_SECONDS = 30

_encoders: dict[ModelSpec, Encoder] = {}
_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
_failures: dict[str, tuple[float, str]] = {}


def probe(name: str) -> ModelSpec:
    with _attempt(name):
        return stock.probe(name)


def encoder(version: ModelVersion) -> Encoder:
    spec = version.spec
    if spec not in _encoders:
        with _attempt(spec.name):
            if spec not in _encoders:
                _encoders[spec] = loading.load(spec, settings.MODEL_CACHE)
    return _encoders[spec]


def last_failure(name: str) -> str:
    return _failures.get(name, (0, ""))[1]


@contextmanager
def _attempt(name: str) -> Iterator[None]:
    """One load at a time, and a pause after a failure so that no caller waits on the network."""
    with _locks[name]:
        retry_at, message = _failures.get(name, (0, ""))
        if time.monotonic() < retry_at:
            raise ModelError(message)
        try:
            yield
        except ModelError as error:
            _failures[name] = time.monotonic() + RETRY_SECONDS, str(error)
            raise
        _failures.pop(name, None)
