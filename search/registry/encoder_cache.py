"""Loads models, and keeps them in this process's memory."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.conf import settings

from search.encoders import hosted, loader
from search.encoders.encoder import Encoder
from search.encoders.providers import Provider
from search.encoders.spec import ModelBroken, ModelError, ModelSpec
from search.models import ModelVersion

_encoders: dict[ModelSpec, Encoder] = {}
_locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)
_failures: dict[object, tuple[float, ModelError]] = {}


def encoder(version: ModelVersion) -> Encoder:
    """Returns a version's encoder, loading it on first use."""
    spec = version.spec
    if found := _encoders.get(spec):
        return found
    with attempt(spec):
        return _encoders.get(spec) or _encoders.setdefault(spec, _load(version))


def provider(model: str) -> Provider:
    """Returns the provider that a hosted model's name starts with."""
    name = model.partition(":")[0]
    if name not in settings.PROVIDERS:
        raise ModelError(f"The site's operator has not set up a provider called '{name}'.")
    found: Provider = settings.PROVIDERS[name]
    return found


def forget(versions: Iterable[ModelVersion]) -> None:
    """Unloads these versions."""
    for version in versions:
        _encoders.pop(version.spec, None)


def last_failure(subject: object) -> str:
    """Returns why the last attempt at a model failed, or an empty string."""
    return str(_failures.get(subject, (0, ""))[1])


@contextmanager
def attempt(subject: object) -> Iterator[None]:
    """Lets one thread at a time fetch or load a model.

    After a failure, the error is repeated for a while, so that no caller waits on the network.
    """
    with _locks[subject]:
        if (failure := _failures.get(subject)) and time.monotonic() < failure[0]:
            raise type(failure[1])(str(failure[1]))
        try:
            yield
        except ModelError as error:
            _failures[subject] = time.monotonic() + error.retry_seconds, error
            raise
        _failures.pop(subject, None)


def _load(version: ModelVersion) -> Encoder:
    if version.is_hosted:
        return hosted.HostedEncoder(version.spec, provider(version.name))
    try:
        return loader.load(version.spec, settings.MODEL_COPIES, settings.MODEL_CACHE)
    except (OSError, RuntimeError, ValueError) as error:
        raise ModelBroken(f"{version.title} could not be loaded: {error}") from error
