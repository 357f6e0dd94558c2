"""Sends tasks to workers.

A message only says where to look. What is left to do is in the database, so a repeated message
costs nothing, and a lost one costs the few seconds until the next sweep.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from celery import Task
from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

from core.outages import Outage
from jobs import pool

AnyTask = Task[Any, Any]

# Workers take each message at once, so a queue this long has none. Sweeps would fill it for ever.
MAX_QUEUE_LENGTH = 1_000

_broker = Outage("The task queue")


def enqueue(task: AnyTask, *ids: int, queue: str | None = None) -> None:
    """Sends a task once the current transaction, if there is one, has been committed."""
    transaction.on_commit(partial(send, task, *ids, queue=queue))


def send(task: AnyTask, *ids: int, queue: str | None = None) -> None:
    """Sends a task now. A worker that has lost the broker runs its own tasks itself."""
    if not settings.REDIS_URL and not pool.is_running.is_set():
        return  # The server's worker is in another process, and will find the work by a sweep.
    queue = queue or queue_of(task)
    is_own = pool.is_running.is_set() and queue in task.app.amqp.queues.consume_from
    # After an outage the broker takes messages again some time before a worker reconnects.
    is_cut_off = is_own and not pool.is_consuming.is_set()
    if not is_cut_off and not _broker.is_active:
        with _broker.catching(OperationalError, RedisError):
            if _length(task, queue) < MAX_QUEUE_LENGTH:
                task.apply_async(ids, queue=queue)
            return
    if is_own:
        # With its retries used up, since without a broker they would follow with no pause.
        run = partial(task.apply, ids, retries=task.max_retries)
        pool.threads[queue].submit(f"{task.name}{ids}", run)


def queue_of(task: AnyTask) -> str:
    return str(task.app.amqp.router.route({}, task.name)["queue"].name)


def in_turns(task: AnyTask, step: Callable[[], object]) -> None:
    """Repeats `step` until it does nothing, going to the back of the queue when others wait."""
    while step():
        if pool.others_are_waiting():
            send(task, *task.request.args or (), queue=pool.current_queue())
            return


def _length(task: AnyTask, queue: str) -> int:
    connections: Any = task.app.pool
    with connections.acquire(block=True) as connection:
        return int(connection.default_channel.queue_declare(queue).message_count)
