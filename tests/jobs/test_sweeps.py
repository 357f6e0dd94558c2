from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from embedsite import task_tables
from insights import schedule
from insights import tasks as insights_tasks
from jobs import dispatch
from jobs.runner import KEEPS_STOPPING, MAX_ATTEMPTS, UNEXPECTED
from search import tasks as search_tasks
from search.embed import embedder, runner
from search.registry import lifecycle
from tests.helpers import FIVE, add, analyse, embed, make_workspace, store

SWEEPS = [task for task, every in task_tables.SECONDS.items() if every == task_tables.SWEEP_SECONDS]


@pytest.fixture
def workspace(workspace, encoder):
    return workspace


def sweep(monkeypatch):
    """The tasks that one round of sweeps sends, and the number of its queries."""
    sent = []
    with monkeypatch.context() as patch, CaptureQueriesContext(connection) as queries:
        patch.setattr(dispatch, "enqueue", lambda task, *ids, **_: sent.append((task, *ids)))
        for task in SWEEPS:
            task()
    return sent, len(queries)


def test_an_idle_site_sends_nothing_and_asks_the_same_of_any_number_of_workspaces(
    workspace, monkeypatch
):
    add(workspace, *FIVE)
    analyse()
    idle = sweep(monkeypatch)
    for number in range(5):
        add(make_workspace(f"other-{number}"), *FIVE)
    analyse()
    assert sweep(monkeypatch) == idle == ([], idle[1])

    store(workspace, "One more")
    assert sweep(monkeypatch)[0] == [
        (insights_tasks.update_insights, workspace.pk),
        (search_tasks.embed_backlog, workspace.deployments.get().pk),
    ]


def test_a_model_that_kills_the_process_is_set_aside_until_it_is_retried(workspace, monkeypatch):
    add(workspace, FIVE[0])
    store(workspace, FIVE[1])
    deployment, seen = workspace.deployments.get(), []

    def note_attempts(deployment, wait):
        seen.append(workspace.deployments.get().attempts)
        return 0

    with monkeypatch.context() as patch:
        patch.setattr(embedder, "embed_batch", note_attempts)
        for attempts in [MAX_ATTEMPTS - 1, MAX_ATTEMPTS]:  # As so many deaths would leave it.
            patch.setattr(runner, "_survived", set())
            deployment.change(attempts=attempts)
            embed()
    deployment.refresh_from_db()
    assert (seen, deployment.error) == ([MAX_ATTEMPTS], runner.KEEPS_STOPPING)
    assert not runner.due()
    lifecycle.resume(deployment)
    embed()
    assert not deployment.queue.exists()


def test_an_analysis_that_was_given_up_does_not_start_again_by_itself(workspace, monkeypatch):
    add(workspace, *FIVE)
    analyse()
    workspace.runs.update(created_at=timezone.now() - timedelta(days=1))
    for error, is_due in [(KEEPS_STOPPING, False), ("The provider is away.", True)]:
        workspace.runs.update(state="failed", error=error)
        assert bool(schedule.due_workspaces()) == is_due


def test_an_unexpected_error_is_noted_and_holds_up_no_other_workspace(workspace, monkeypatch):
    other = make_workspace("other")
    for each in [workspace, other]:
        add(each, FIVE[0])
    for each in [workspace, other]:
        store(each, FIVE[1])
    real = embedder.store
    monkeypatch.setattr(embedder, "store", lambda d, found: {other: real}[d.workspace](d, found))
    states = [search_tasks.embed_backlog.apply([d.pk]).state for d in runner.due().order_by("id")]
    assert states == ["FAILURE", "SUCCESS"]
    assert (workspace.deployments.get().error, list(runner.due())) == (UNEXPECTED, [])
