"""The Celery app. `celery -A embedsite` finds it here."""

import logging
import os
from typing import Any

import kombu
from celery import Celery, signals

from jobs.queues import THREADS, Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "embedsite.settings")

app = Celery("embedsite", task_cls="jobs.celery_task:Task")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    beat_scheduler="jobs.beat:Scheduler",
    broker_connection_max_retries=None,
    control_exchange="embedsite",
    task_default_exchange="embedsite",
    task_default_queue=Queue.UPKEEP.value,
    task_ignore_result=True,
    task_publish_retry=False,
    task_queues=[kombu.Queue(queue.value, routing_key=queue.value) for queue in Queue],
    worker_concurrency=sum(THREADS.values()),
    worker_pool="jobs.pool:Pool",
    # A limit would be for all queues together, and let a busy one hold up the others.
    worker_prefetch_multiplier=0,
    # Our pool closes connections, so Celery seldom needs to.
    CELERY_DB_REUSE_MAX=1_000,
)


@signals.setup_logging.connect
def keep_our_logging(loglevel: int | None, **_: Any) -> None:
    """Stops Celery from installing its own formatters, which would print errors' messages."""
    logging.getLogger("celery").setLevel(loglevel or logging.WARNING)
