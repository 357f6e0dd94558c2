"""Runs Celery and wakes it.

A message is only a wake-up call. What is left to do is in the database, so a lost message
costs a few seconds, until the next sweep, and a repeated one costs nothing.
"""

import logging
import threading
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)
_running_here = threading.Event()


def wake(task: str, *args: int) -> None:
    """Send a task once the current transaction, if there is one, has been committed."""
    if settings.REDIS_URL or _running_here.is_set():
        transaction.on_commit(lambda: _send(task, *args))


def run() -> None:
    _running_here.set()
    # No fork: torch hangs in a forked child, and one encoder already uses every core.
    # A prefetch limit would make the memory transport pause between tasks.
    worker = current_app.WorkController(
        pool_cls="threads", concurrency=8, prefetch_multiplier=0, ready_callback=_start_sweeps
    )
    worker.start()


def start_on_thread() -> None:
    _running_here.set()
    threading.Thread(target=run, name="worker", daemon=True).start()


def _start_sweeps(consumer: Any) -> None:
    for task, seconds in settings.SWEEPS.items():
        _send(task)
        consumer.timer.call_repeatedly(seconds, _send, (task,))


def _send(task: str, *args: int) -> None:
    try:
        current_app.send_task(task, args)
    except OperationalError as error:
        logger.warning("The task queue cannot be reached; the work will wait. (%s)", error)
