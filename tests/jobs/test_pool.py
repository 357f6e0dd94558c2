import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import connections

from embedsite import task_tables
from embedsite.celery import app
from jobs import dispatch, locks, pool
from jobs import tasks as jobs_tasks
from jobs.beat import Scheduler
from jobs.celery_task import Task
from jobs.queues import Queue


@pytest.fixture
def threads():
    made = pool.QueueThreads(Queue.EMBEDDING)
    yield made
    made.executor.shutdown()


def occupy(threads, call):
    """Starts a task that runs until the event that this gives is set."""
    started, release = threading.Event(), threading.Event()
    threads.submit(call, lambda: (started.set(), release.wait(60)))
    assert started.wait(60)
    return release


def test_a_call_waits_once_however_often_it_is_sent(threads):
    ran, release = [], occupy(threads, "a")
    accepted = [threads.submit(call, lambda call=call: ran.append(call)) for call in "abab"]
    release.set()
    threads.executor.shutdown()
    assert (accepted, ran) == ([True, True, False, False], ["a", "b"])


def test_a_long_task_gives_way_to_others_between_its_steps(threads, monkeypatch):
    steps, left, finished = [], {"large": 4, "small": 1}, threading.Event()

    def send(task, *_, queue=None):
        def step():
            if not left[task.name]:
                return False
            left[task.name] -= 1
            steps.append(task.name)
            if not any(left.values()):
                finished.set()
            return True

        threads.submit(task.name, lambda: dispatch.in_turns(task, step))

    monkeypatch.setattr(dispatch, "send", send)
    release = occupy(threads, "first")
    for name in left:
        send(SimpleNamespace(name=name, request=SimpleNamespace(args=[])))
    release.set()
    assert finished.wait(60)
    assert steps == ["large", "small", "large", "large", "large"]


def test_every_task_goes_to_a_queue_of_ours():
    ours = [task for name, task in app.tasks.items() if not name.startswith("celery.")]
    assert set(map(dispatch.queue_of, ours)) == set(Queue) - {Queue.HOSTED}
    assert all(queue.startswith("embedsite.") for queue in app.amqp.queues)


def test_beat_sends_every_entry_at_its_start(monkeypatch):
    sent = []
    monkeypatch.setattr(dispatch, "send", lambda task: sent.append(task.name))
    scheduler = Scheduler(app)
    while scheduler.tick() == 0:
        pass
    assert sorted(sent) == sorted(task.name for task in task_tables.SECONDS)


@pytest.mark.django_db
def test_a_lock_keeps_other_threads_out_until_it_is_released():
    def is_held_for_another_thread():
        try:
            return locks.is_held("a lock")
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as other:
        with locks.if_free("a lock") as held:
            assert held
            assert other.submit(is_held_for_another_thread).result()
        assert not other.submit(is_held_for_another_thread).result()


@pytest.mark.parametrize(("is_consuming", "where"), [(True, "broker"), (False, "here")])
def test_a_worker_runs_its_own_tasks_until_it_has_reconnected(monkeypatch, is_consuming, where):
    went = []
    monkeypatch.setattr(pool.is_running, "is_set", lambda: True)
    monkeypatch.setattr(pool.is_consuming, "is_set", lambda: is_consuming)
    monkeypatch.setattr(pool.QueueThreads, "submit", lambda *_: went.append("here"))
    monkeypatch.setattr(dispatch, "_length", lambda *_: 0)
    monkeypatch.setattr(Task, "apply_async", lambda *_, **__: went.append("broker"))
    dispatch.send(jobs_tasks.sweep)
    assert went == [where]
