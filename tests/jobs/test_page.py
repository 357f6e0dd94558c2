import re
from datetime import timedelta

import pytest
from django.utils import timezone

from feedback.importing import uploads
from feedback.importing.plan import Choices
from feedback.models import Attachment, Cleanup, Import
from insights.models import Alert, Channel, Delivery, Run
from jobs import runner, tasks
from search.models import ModelVersion
from search.registry import deployments
from tests.helpers import make_workspace, store


def sections(client):
    """The text of each section of the page, by its heading."""
    found = re.findall(
        r'<section aria-label="(\w+)">(.*?)</section>', client.get("/jobs/").text, re.S
    )
    return {name: " ".join(re.sub("<.*?>", "", html).split()) for name, html in found}


def retry_all(client):
    for url in re.findall(r'action="([^"]*/retry/)"', client.get("/jobs/").text):
        assert "queued again" in client.post(url, follow=True).text


@pytest.fixture
def admin(log_in):
    return log_in("admin")


def test_it_lists_running_waiting_and_failed_jobs_of_ones_own_workspaces(
    admin, job, workspace, monkeypatch
):
    monkeypatch.setattr(runner, "is_held", lambda name: name == f"import-{workspace.pk}")
    Import.objects.create(workspace=workspace, name="<b>.csv", state="running", done=3, total=9)
    bad = uploads.receive(workspace, "bad.csv", [b"a"], Choices())
    bad.move("failed", ["draft"], error="No text.")
    Import.objects.create(workspace=make_workspace("other"), name="theirs.csv", state="failed")
    Run.objects.create(workspace=workspace, kind="trends", state="running")
    shown = sections(admin)
    assert "Importing &lt;b&gt;.csv shop 3 of 9 done" in shown["Running"]
    assert "Cleaning the stored feedback" in shown["Waiting"]
    assert "Its process ended before it was done" in shown["Waiting"]
    assert shown["Failed"].startswith("Failed 1 Importing bad.csv Retry")
    assert "No text." in shown["Failed"]
    retry_all(admin)
    assert "bad.csv" in sections(admin)["Waiting"]


def test_an_analysis_is_a_failure_only_if_it_is_the_last_and_had_enough_data(admin, workspace):
    for kind, state, lacks_data in [
        ("themes", "failed", False),
        ("themes", "done", False),
        ("categories", "failed", True),
        ("trends", "failed", False),
    ]:
        Run.objects.create(workspace=workspace, kind=kind, state=state, lacks_data=lacks_data)
    assert sections(admin)["Failed"].startswith("Failed 1 Looking for spikes")


def test_failed_embedding_attachments_and_alerts_can_be_retried(admin, workspace):
    first, _ = store(workspace, "One", "Two")
    version = ModelVersion.objects.create(name="a/model", dimension=8, token_limit=8)
    deployment, _ = deployments.deploy(workspace, version)
    later = timezone.now() + timedelta(hours=1)
    deployment.change(state="active", error="It is out of memory.", retry_at=later)
    deployment.queue.filter(feedback=first).update(error="Unreadable.")
    Attachment.objects.create(workspace=workspace, feedback=first, size=1, state="failed")
    channel = Channel.objects.create(
        workspace=workspace, kind="webhook", events=[], address="https://x/SECRET"
    )
    alert = Alert.objects.create(workspace=workspace, kind="spike", size=1)
    Delivery.objects.create(alert=alert, channel=channel, attempts=8, error="It answered 500.")
    failed = sections(admin)["Failed"]
    for words in ["out of memory", "1 record that", "1 attachment that", "1 alert to a webhook"]:
        assert words in failed
    assert "SECRET" not in failed
    retry_all(admin)
    shown = sections(admin)
    assert "No failed work" in shown["Failed"]
    assert "0 of 2 done" in shown["Waiting"]
    assert Delivery.objects.get().due_at


def test_the_api_cancels_and_retries_any_kind_of_job(admin_api, job):
    url = f"/api/v1/cleanups/{job.pk}/"
    assert admin_api.post(f"{url}retry/").status_code == 409
    Cleanup.objects.update(state="failed", error="Broken.")
    assert admin_api.post(f"{url}retry/").json()["state"] == "queued"
    assert admin_api.post(f"{url}cancel/").json()["state"] == "cancelled"


def test_only_an_admin_retries_an_import_that_brings_back_deleted_records(api, workspace):
    job = Import.objects.create(workspace=workspace, state="failed", restores_deleted=True)
    assert api.post(f"/api/v1/imports/{job.pk}/retry/").status_code == 403


def test_a_job_whose_file_is_gone_or_that_has_been_replaced_is_not_retried(api, workspace):
    gone = Import.objects.create(workspace=workspace, upload="gone", state="failed")
    old, last = (
        Run.objects.create(workspace=workspace, kind="themes", state="failed") for _ in "ab"
    )
    paths = [f"imports/{gone.pk}", f"theme-runs/{old.pk}", f"theme-runs/{last.pk}"]
    assert [api.post(f"/api/v1/{path}/retry/").status_code for path in paths] == [409, 409, 200]


def test_it_says_when_work_waits_and_no_worker_runs(admin, job, settings):
    assert "No worker" not in admin.get("/jobs/").text
    settings.REDIS_URL = "redis://unused"
    assert "No worker" in admin.get("/jobs/").text
    tasks.sweep()
    assert "No worker" not in admin.get("/jobs/").text
