"""A Celery pool with threads for each queue. It never forks, since torch hangs in a fork."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from celery import bootsteps
from celery.concurrency.base import BasePool, apply_target
from django.db import close_old_connections, connections

from jobs.queues import THREADS, Queue


class QueueThreads:
    """Runs one queue's tasks in the order of their arrival."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.executor = ThreadPoolExecutor(THREADS[queue], queue)
        self.waiting: set[str] = set()
        self._lock = threading.Lock()

    def submit(self, call: str, run: Callable[[], object]) -> bool:
        """Lines up a task. False if the same call waits already, and so will do its work."""
        with self._lock:
            if call in self.waiting:
                return False
            self.waiting.add(call)
        self.executor.submit(self._run, call, run)
        return True

    def _run(self, call: str, run: Callable[[], object]) -> None:
        self.waiting.discard(call)
        _current.threads, _current.call = self, call
        try:
            run()
        finally:
            # Sweeps come every few seconds, and connecting would cost more than they do.
            if self.queue == Queue.SWEEPS:
                close_old_connections()
            else:
                connections.close_all()


threads = {queue.value: QueueThreads(queue) for queue in Queue}
_current = threading.local()
# Whether this process has a worker, and whether that is connected to the broker.
is_running, is_consuming = threading.Event(), threading.Event()


def others_are_waiting() -> bool:
    """Whether another task waits for the thread that this one is running on."""
    return hasattr(_current, "call") and bool(_current.threads.waiting - {_current.call})


def current_queue() -> str:
    return str(_current.threads.queue)


class Pool(BasePool):
    signal_safe = False

    def on_start(self) -> None:
        is_running.set()

    def on_stop(self) -> None:
        is_running.clear()
        for each in threads.values():
            each.executor.shutdown(wait=False, cancel_futures=True)

    def on_apply(self, target: Any, args: Any, kwargs: Any, **callbacks: Any) -> None:
        name, _, request = args[:3]
        queue = request["delivery_info"]["routing_key"]
        # Messages that are sent by hand may name a queue of the operator's own.
        own = threads.get(queue, threads[Queue.UPKEEP])
        run = partial(apply_target, args=args, kwargs=kwargs, **callbacks)
        if not own.submit(f"{name}{request.get('argsrepr')}", partial(run, target=target)):
            run(target=_acknowledge_only)


def _acknowledge_only(*_: Any) -> tuple[bool, None, float]:
    """Gives what Celery's tracer gives: whether the task failed, its result and its duration."""
    return False, None, 0.0


class ConnectionWatch(bootsteps.StartStopStep):
    """A step of Celery's consumer, which stops when it loses the broker and starts with it."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, parent: object) -> None:
        is_consuming.set()

    def stop(self, parent: object) -> None:
        is_consuming.clear()
