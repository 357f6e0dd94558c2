"""Runs Celery's worker and beat inside this process."""

import os
import socket
import threading
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NoReturn, cast

from celery import current_app
from celery.beat import Service

from jobs import pool
from jobs.beat import Scheduler
from jobs.queues import Queue
from jobs.signals import worker_stopping

HEARTBEAT_SECONDS = 5
CONNECT_SECONDS = 3


def run(chores: bool = True, heartbeat: Path | None = None, queues: Sequence[str] = ()) -> None:
    """Runs a worker. It has a beat of its own, so that it finds lost work whatever else is down."""
    pool.is_running.set()

    def run_beat() -> None:
        pool.is_consuming.wait(CONNECT_SECONDS)  # So that monitors see the first tasks too.
        beat(list(Queue) if chores else [Queue.SWEEPS], heartbeat)

    worker = current_app.WorkController(
        hostname=f"embedsite-{os.getpid()}@{socket.gethostname()}",
        queues=[*queues, Queue.SWEEPS] if queues else None,
        without_gossip=True,
        without_mingle=True,
    )
    threading.Thread(target=run_beat, name="beat", daemon=True).start()
    worker.start()


def start_on_thread() -> None:
    pool.is_running.set()
    threading.Thread(target=run, name="worker", daemon=True).start()


def exit_process() -> NoReturn:
    """Ends the process without waiting for its tasks. Their work resumes from the database."""
    try:
        worker_stopping.send_robust(None)
    finally:
        os._exit(0)


def beat(queues: Collection[str], heartbeat: Path | None) -> None:
    """Runs the part of the schedule whose tasks go to these queues."""
    service = Service(current_app, HEARTBEAT_SECONDS, scheduler_cls=Scheduler)
    scheduler = cast(Scheduler, service.scheduler)
    scheduler.heartbeat = heartbeat
    scheduler.keep_only(queues)
    service.start()
