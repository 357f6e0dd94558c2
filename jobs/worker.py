"""Runs Celery and wakes it.

A message is only a wake-up call. What is left to do is in the database, so a lost message
costs a few seconds, until the next sweep, and a repeated one costs nothing.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import celery
from celery import current_app
from django.conf import settings
from django.db import connections, transaction
from kombu.exceptions import OperationalError

from core.outages import Outage

logger = logging.getLogger(__name__)

# Tasks that every worker runs as it starts, and then every so many seconds.
SWEEPS = {
    "evaluation.tasks.run_comparisons": 5.0,
    "feedback.tasks.run_cleanups": 30.0,
    "feedback.tasks.run_imports": 5.0,
    "insights.tasks.analyse": 5.0,
    "insights.tasks.send_alerts": 5.0,
    "media.tasks.read_attachments": 5.0,
    "search.tasks.embed_active": 5.0,
    "search.tasks.embed_candidates": 5.0,
    "search.tasks.embed_hosted": 5.0,
    "search.tasks.learn_tones": 30.0,
    "search.tasks.unload_models": 600.0,
    "training.tasks.train": 5.0,
}
# The same, but one run serves the whole site, so `embedsite scheduler` can hand them out.
CHORES = {
    "feedback.tasks.erase_expired": 3600.0,
    "feedback.tasks.tidy_uploads": 3600.0,
    "search.tasks.maintain_indexes": 30.0,
    "search.tasks.scrub": 60.0,
    "search.tasks.tidy": 600.0,
    "training.tasks.tidy": 600.0,
}

_running_here = threading.Event()
_broker = Outage("The task queue")
_sweeping: dict[str, threading.Thread] = {}


class Task(celery.Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            self.run(*args, **kwargs)
        except Exception:  # Celery's own report would quote the error, which may quote feedback.
            logger.exception("%s failed, and will be tried again.", self.name)
        finally:
            connections.close_all()


def wake(task: str) -> None:
    """Send a task once the current transaction, if there is one, has been committed."""
    if settings.REDIS_URL or _running_here.is_set():
        transaction.on_commit(lambda: _send(task))


def run(chores: bool = True, heartbeat: Path | None = None) -> None:
    _running_here.set()
    # No fork: torch hangs in a forked child, and one encoder already uses every core.
    # A prefetch limit would make the memory transport pause between tasks.
    worker = current_app.WorkController(pool_cls="threads", concurrency=16, prefetch_multiplier=0)
    periods = SWEEPS | (CHORES if chores else {})
    threading.Thread(target=_repeat, args=[periods, _sweep, heartbeat], daemon=True).start()
    worker.start()


def start_on_thread() -> None:
    _running_here.set()
    threading.Thread(target=run, name="worker", daemon=True).start()


def schedule(heartbeat: Path | None = None) -> None:
    """Hands each chore to one of the workers."""
    _repeat(CHORES, _send, heartbeat)


def _repeat(
    periods: Mapping[str, float], start: Callable[[str], None], heartbeat: Path | None
) -> None:
    due = dict.fromkeys(periods, 0.0)
    while True:
        for task in [task for task in periods if due[task] <= time.monotonic()]:
            due[task] = time.monotonic() + periods[task]
            start(task)
        if heartbeat:
            heartbeat.touch()
        time.sleep(0.5)


def _sweep(task: str) -> None:
    """Needs no broker, so the work goes on while Redis is away."""
    if task not in _sweeping or not _sweeping[task].is_alive():
        _sweeping[task] = threading.Thread(target=current_app.tasks[task], name=task, daemon=True)
        _sweeping[task].start()


def _send(task: str) -> None:
    if not _broker.is_on:
        with _broker.begun_by(OperationalError):
            current_app.send_task(task)
