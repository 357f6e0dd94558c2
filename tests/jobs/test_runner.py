import errno
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db import OperationalError
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from feedback import erasure, tasks
from feedback.models import Cleanup
from feedback.privacy import cleanup
from jobs import runner
from jobs.models import kinds
from tests.helpers import make_workspace, run_jobs, store, work


class Killed(BaseException):
    """Leaves the job's row as the death of its process would."""


def fail_with(error):
    def work(*_):
        raise error

    return work


def kill_at(job, done):
    def work():
        job.advance(done=done)
        raise Killed

    with pytest.raises(Killed):
        runner.attempt(job, work)


def restart(job, done=0):
    """Tries the job as often as it takes for it to start or to fail, and kills it if it starts."""
    job.refresh_from_db()
    started = []

    def work():
        started.append(True)
        job.advance(done=done)
        raise Killed

    for _ in range(2):
        try:
            runner.attempt(job, work)
        except Killed:
            break
    return bool(started)


def test_every_kind_of_job_has_a_task():
    assert set(runner._tasks) == set(kinds())


def test_a_job_that_succeeds_is_done(job):
    runner.attempt(job, lambda: None)
    assert (job.state, job.done, job.attempts) == ("done", 10, 1)


def test_only_an_explained_error_is_shown(job, caplog):
    runner.attempt(job, fail_with(KeyError("a customer's words")), ValueError)
    assert (job.state, job.error) == ("failed", runner.UNEXPECTED)
    assert caplog.records[0].exc_info[0] is KeyError
    runner.retry(job)
    runner.attempt(job, fail_with(ValueError("Line 3 is too long.")), ValueError)
    assert (job.state, job.error, job.attempts) == ("failed", "Line 3 is too long.", 1)


def test_a_cancelled_job_stops_and_stays_cancelled(job):
    def work():
        Cleanup.objects.get().cancel()
        job.advance(done=1)

    runner.attempt(job, work)
    assert (job.state, job.done) == ("cancelled", 0)
    runner.attempt(job, pytest.fail)


@pytest.mark.parametrize("error", [OperationalError(), OSError(errno.ENOSPC, "full")])
def test_an_outage_uses_up_no_attempts(job, error):
    for _ in range(runner.MAX_ATTEMPTS + 1):
        with pytest.raises(type(error)):
            runner.attempt(job, fail_with(error))
    assert (job.state, job.attempts) == ("queued", 0)


def test_an_outage_that_cannot_be_recorded_uses_up_no_attempts(job):
    with pytest.MonkeyPatch.context() as outage:

        def lose_the_database():
            outage.setattr(job, "move", fail_with_keywords)
            raise OperationalError

        def fail_with_keywords(*_, **__):
            raise OperationalError

        for _ in range(runner.MAX_ATTEMPTS + 1):
            with pytest.raises(OperationalError):
                runner.attempt(job, lose_the_database)
            outage.undo()
    runner.attempt(job, lambda: None)
    assert job.state == "done"


def test_a_job_that_keeps_killing_its_process_is_put_off_and_then_fails(job):
    kill_at(job, 0)
    kill_at(job, 0)  # The first restart is at once.
    runner.attempt(job, pytest.fail)
    assert (job.state, list(runner.due())) == ("queued", [])
    Cleanup.objects.update(next_try_at=timezone.now() - timedelta(seconds=1))
    assert list(runner.due()) == [job]
    assert [restart(job) for _ in range(3)] == [True, True, False]
    assert (job.state, job.error) == ("failed", runner.KEEPS_STOPPING)


@given(st.lists(st.integers(0, 3), max_size=12))
def test_a_job_fails_exactly_when_it_has_got_no_further_too_often(workspace, reached):
    job = runner.submit(Cleanup(workspace=workspace))
    furthest = fruitless = 0
    for done in reached:
        assert restart(job, done) == (fruitless < runner.MAX_ATTEMPTS)
        if fruitless < runner.MAX_ATTEMPTS:
            fruitless = 0 if done > furthest else fruitless + 1
            furthest = max(furthest, done)


def test_a_workspace_runs_its_jobs_of_a_kind_in_order(job, workspace):
    second = runner.submit(Cleanup(workspace=workspace))
    other = runner.submit(Cleanup(workspace=make_workspace("other")))
    assert list(runner.due()) == [job, other]
    ran = []
    runner.run_if_due(Cleanup, second.pk, ran.append)
    assert not ran
    work(lambda: tasks.run_cleanup(job.pk), only=[tasks.run_cleanup])
    assert list(Cleanup.objects.filter(state="done").order_by("id")) == [job, second]


def test_a_repeated_or_stray_message_does_nothing(job):
    for pk in [job.pk, job.pk, job.pk + 1]:
        assert tasks.run_cleanup.apply([pk]).successful()
    assert Cleanup.objects.values_list("state", "attempts").get() == ("done", 1)


def test_the_task_of_a_failed_job_fails(job, monkeypatch):
    monkeypatch.setattr(cleanup, "_clean_all", fail_with(KeyError()))
    assert tasks.run_cleanup.apply([job.pk]).state == "FAILURE"


def test_celery_retries_a_task_while_the_database_is_away(job, monkeypatch):
    errors = [OperationalError(), OperationalError()]

    def flaky(*_):
        if errors:
            raise errors.pop()

    monkeypatch.setattr(cleanup, "_clean_all", flaky)
    assert tasks.run_cleanup.apply([job.pk]).successful()
    assert (errors, Cleanup.objects.get().state) == ([], "done")


def test_an_error_in_one_workspace_holds_up_no_other(job, workspace, monkeypatch):
    other = make_workspace("other")
    store(workspace, "One")
    store(other, "Two")
    runner.submit(Cleanup(workspace=other))
    monkeypatch.setattr(cleanup, "_clean", lambda job, _: 1 // (job.workspace == other))
    run_jobs(Cleanup)
    assert list(Cleanup.objects.order_by("id").values_list("state", flat=True)) == [
        "failed",
        "done",
    ]


def test_a_task_is_sent_only_once_its_transaction_is_committed(
    workspace, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks() as held_back:
        job = runner.submit(Cleanup(workspace=workspace))
    assert [each.args for each in held_back] == [(tasks.run_cleanup, job.pk)]
    run_jobs(Cleanup)  # Its message was lost.
    assert Cleanup.objects.get().state == "done"


@pytest.mark.parametrize("kind", [KeyError, OperationalError])
def test_celerys_log_has_the_kind_of_an_error_and_not_its_message(db, monkeypatch, caplog, kind):
    caplog.set_level("INFO", "celery")
    monkeypatch.setattr(erasure, "erase_expired", fail_with(kind("the parcel was late")))
    assert tasks.erase_expired.apply([1]).state == "FAILURE"
    assert kind.__name__ in caplog.messages[-1]
    assert "parcel" not in " ".join(caplog.messages)


def test_jobs_that_died_together_go_on_one_at_a_time(job):
    other = runner.submit(Cleanup(workspace=make_workspace("other")))
    for each in [job, other]:
        each.move("queued", ["queued"], attempts=runner.SUSPECT_FROM)
    held = []

    @contextmanager
    def if_free(name):
        held.append(name)
        yield held.count(name) == 1
        held.pop()

    with patch.object(runner, "if_free", if_free):
        runner.attempt(job, lambda: runner.attempt(other, pytest.fail))
        assert (other.state, other.attempts) == ("queued", runner.SUSPECT_FROM)
        runner.attempt(other, lambda: None)
    assert (job.state, other.state) == ("done", "done")
