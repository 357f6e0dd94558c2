import gc
import os
import shutil
import time
from collections import deque
from contextlib import contextmanager, suppress
from unittest.mock import patch

import pytest
from django.conf import settings

from feedback import ingest
from feedback.filters import Filters
from feedback.importing import importer, uploads
from feedback.importing.plan import Choices
from feedback.models import Import
from insights import tasks as insights_tasks
from jobs import dispatch
from jobs import runner as job_runner
from jobs import tasks as jobs_tasks
from jobs.celery_task import JobFailed
from search import tasks as search_tasks
from search.encoders import hub, inspection, loader
from search.encoders.spec import ModelError, Origin, Settings
from search.query import retrieval
from search.query.options import Mode, Options
from workspaces.models import Workspace

E5 = "intfloat/e5-small-v2"
FIVE = [
    "The parcel took nine days.",
    "I was charged twice for one order",
    "The app crashes when I open settings",
    "Lovely staff, very helpful",
    "The shirt shrank after one wash",
]
FILLER = "We spent the afternoon in the garden and later had tea with my aunt by the window. "
LONG = FILLER * 36 + "Then the blender caught fire and filled the kitchen with smoke."


def spec_of(name):
    return inspection.probe(Origin.HUB, name, hub.snapshot(name), Settings())


def load(spec, precision=None, cache=None):
    return loader.load(spec, settings.MODEL_COPIES, cache or settings.MODEL_CACHE, precision)


def make_workspace(name):
    return Workspace.objects.create(name=name, slug=name)


def store(workspace, *records):
    batch = [{"text": record} if isinstance(record, str) else record for record in records]
    return [result.record for result in ingest.store(workspace, batch)]


def run_import(workspace, content, name="file.csv", **choices):
    data = content.encode() if isinstance(content, str) else content
    job = uploads.receive(workspace, name, [data], Choices(**choices))
    importer.start(job)
    importer.run(job)
    return job


def counts(job):
    return {name: count for name, count in job.counts().items() if count}


def undone(job):
    importer.start_undo(job)
    importer.run(job)
    return job


def stored(workspace, *fields):
    return list(workspace.feedback.order_by("id").values_list(*fields, flat=len(fields) == 1))


def work(*sweeps, only=None):
    """Runs the tasks that the sweeps send, and those that these send, until none is left.

    It stands in for the broker and the pool. A model's or a job's failure is stored, not raised.
    """
    sent = deque()

    def enqueue(task, *ids, queue=None):
        if not only or task in only:
            sent.append((task, ids))

    with patch.object(dispatch, "enqueue", enqueue):
        for sweep in sweeps:
            sweep()
        while sent:
            task, ids = sent.popleft()
            with suppress(JobFailed, ModelError):
                task(*ids)


def run_jobs(*kinds):
    """Runs the queued jobs of these kinds: by default, imports."""
    work(jobs_tasks.sweep, only=[job_runner._tasks[kind] for kind in kinds or [Import]])


def embed():
    embedding = [search_tasks.index_words, search_tasks.deploy_first_model]
    work(search_tasks.sweep, only=[*embedding, search_tasks.embed_backlog])


def learn_tones():
    work(search_tasks.sweep, only=[search_tasks.learn_tones])


def send_alerts():
    work(insights_tasks.sweep, only=[insights_tasks.send_alerts])


def add(workspace, *records):
    added = store(workspace, *records)
    embed()
    return added


def deploy(api, model, **options):
    """Adds a model through the API and lets its backfill run as far as it can."""
    response = api.post("/api/v1/deployments/", {"model": str(model), **options})
    assert response.status_code == 201, response.text
    embed()
    return f"/api/v1/deployments/{response.json()['id']}/"


def search(workspace, query, mode="hybrid", tone="auto", **options):
    if tone not in ("auto", "any"):
        options["filters"] = Filters(groups={"tone": tone})
    options = Options(Mode(mode), reads_tone=tone == "auto", **options)
    return retrieval.search(workspace, query, options)


def texts(answer):
    return [result.record.text for result in answer.results]


def until(condition, seconds=120):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def program(name):
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def messages(count, start=0):
    return [f"In ticket number {n}: {FIVE[n % 5]}" for n in range(start, start + count)]


def write_csv(path, lines):
    path.write_text("text\n" + "".join(f'"{line}"\n' for line in lines))
    return path


def analyse():
    embed()
    analysis = [insights_tasks.run_analysis, insights_tasks.update_insights]
    work(jobs_tasks.sweep, insights_tasks.sweep, only=analysis)


def listed(api, path, **query):
    response = api.get(f"/api/v1/{path}", {"page_size": 1000} | query)
    assert response.status_code == 200, response.text
    return response.json()["results"]


@contextmanager
def within_cpu_seconds(limit):
    """Guards against quadratic work. Other threads and earlier tests' garbage do not count."""
    gc.disable()
    try:
        started = time.thread_time()
        yield
        assert time.thread_time() - started < limit
    finally:
        gc.enable()
