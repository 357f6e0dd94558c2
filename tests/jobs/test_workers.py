"""Real workers, watched and driven with Celery's own tools."""

import subprocess
import sys
import threading

import pytest
from celery import Celery

from jobs.dispatch import MAX_QUEUE_LENGTH
from jobs.runner import KEEPS_STOPPING, MAX_ATTEMPTS
from tests.helpers import until

pytestmark = pytest.mark.sqlite
QUEUE_A_CLEANUP = """
from feedback.models import Cleanup
from jobs import runner
from workspaces.models import Workspace
runner.submit(Cleanup(workspace=Workspace.objects.create(name="shop")))
"""


def replace_cleanup(site, folder, body):
    """Has the site's processes run `body` in place of a cleanup's work, and with no pauses."""
    (folder / "sabotage.py").write_text(
        "import os\n"
        "from django.db.backends.signals import connection_created\n"
        "from embedsite.settings import *\n"
        "def work(*_):\n"
        f"    {body}\n"
        "def install(**_):\n"
        "    from feedback.privacy import cleanup\n"
        "    from jobs import runner\n"
        "    cleanup._clean_all, runner.PAUSE_SECONDS[:] = work, [0] * runner.MAX_ATTEMPTS\n"
        "connection_created.connect(install)\n"
    )
    site.env["PYTHONPATH"] = f"{folder}:{site.env.get('PYTHONPATH', '')}"
    site.env["DJANGO_SETTINGS_MODULE"] = "sabotage"


def test_celerys_own_worker_reports_a_failure_and_leaves_other_apps_alone(site, redis, tmp_path):
    site.env["REDIS_URL"] = redis.url
    replace_cleanup(site, tmp_path, "raise KeyError('the parcel' + ' was late')")
    Celery(broker=redis.url, set_as_current=False).send_task("another.app")
    theirs = set(redis.client.keys())
    monitor = Celery(broker=redis.url, set_as_current=False)
    monitor.conf.broker_transport_options = {"global_keyprefix": "embedsite:"}
    monitor.conf.control_exchange = "embedsite"
    events = []
    receiver = monitor.events.Receiver(monitor.connection(), handlers={"*": events.append})
    listener = threading.Thread(target=receiver.capture, daemon=True)
    listener.start()

    site.run("shell", "-c", QUEUE_A_CLEANUP)
    assert redis.client.llen("embedsite:embedsite.imports") == 1
    command = [sys.executable, "-m", "celery", "-A", "embedsite", "worker", "--task-events"]
    with site.log.open("w") as log:
        site.processes.append(subprocess.Popen(command, env=site.env, stdout=log, stderr=log))
    [failure] = until(lambda: [event for event in events if event["type"] == "task-failed"])
    [queues] = until(lambda: monitor.control.inspect(limit=1).active_queues()).values()
    receiver.should_stop = True
    listener.join()

    sent = next(event for event in events if event["type"] == "task-received")
    assert (sent["name"], sent["args"]) == ("feedback.tasks.run_cleanup", "(1,)")
    assert failure["exception"] == "JobFailed"
    assert "KeyError" in site.log.read_text()
    assert "parcel was late" not in site.log.read_text() + repr(events)
    assert all(queue["name"].startswith("embedsite.") for queue in queues)
    assert redis.client.llen("celery") == 1
    assert all(key.startswith(b"embedsite:") for key in set(redis.client.keys()) - theirs)


def test_a_job_that_kills_its_worker_is_given_up(site, redis, tmp_path):
    site.env["REDIS_URL"] = redis.url
    replace_cleanup(site, tmp_path, "os._exit(9)")
    site.run("shell", "-c", QUEUE_A_CLEANUP)
    for _ in range(MAX_ATTEMPTS):
        assert site.run("worker", check=False).returncode == 9
    worker = site.start("worker")
    until(lambda: site.sql("SELECT error FROM feedback_cleanup") == [(KEEPS_STOPPING,)])
    assert worker.poll() is None


def test_a_clean_stop_uses_up_no_attempt_and_a_queue_with_no_worker_stays_short(
    site, redis, tmp_path
):
    site.env["REDIS_URL"] = redis.url
    replace_cleanup(site, tmp_path, "__import__('time').sleep(300)")
    flood = "for _ in range(1_200): runner.enqueue(Cleanup.objects.get())"
    site.run("shell", "-c", QUEUE_A_CLEANUP + flood)
    assert redis.client.llen("embedsite:embedsite.imports") == MAX_QUEUE_LENGTH
    worker = site.start("worker", "--queue", "embedsite.imports")
    until(lambda: site.sql("SELECT state, attempts FROM feedback_cleanup") == [("running", 1)])
    worker.terminate()
    assert worker.wait() == 0
    assert site.sql("SELECT state, attempts FROM feedback_cleanup") == [("queued", 0)]
