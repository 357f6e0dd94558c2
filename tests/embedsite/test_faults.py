"""Whatever breaks, no acknowledged record is lost or doubled, and nobody has to step in."""

import json
import resource
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from insights.algorithms import substance
from tests.helpers import FIVE, messages, until
from tests.site import Site


def send(site, count):
    start = len(acknowledged := vars(site).setdefault("acknowledged", []))
    batch = [{"text": text} for text in messages(count, start)]
    acknowledged += [record["id"] for record in site.call("feedback/", batch)]


def csv(lines):
    return "text\n" + "\n".join(lines)


def assert_whole(site, imported=0):
    total = len(site.acknowledged) + imported
    assert site.settled()["embedded"] == total
    records = [pk for (pk,) in site.sql("SELECT id FROM feedback_feedback ORDER BY 1")]
    embedded = [pk for (pk,) in site.sql("SELECT feedback_id FROM search_embedding ORDER BY 1")]
    assert embedded == records
    assert set(site.acknowledged) <= set(records)
    assert site.call("search/", q="anything", min_similarity=-1)["count"] == total


def status_of(call):
    try:
        call()
    except HTTPError as error:
        return error.code
    return 200


def finished(site, job):
    return until(lambda: (now := site.call(f"imports/{job['id']}/"))["state"] == "done" and now)


@pytest.fixture
def shared(site, redis):
    site.env["REDIS_URL"] = redis.url
    site.serve()
    return site


def test_workers_share_a_backlog_and_take_over_from_one_that_is_killed(shared, tmp_path):
    # Each worker notes the texts that reach its model.
    (tmp_path / "sitecustomize.py").write_text(
        "import os\n"
        "from search.encoders.local import LocalEncoder as E\n"
        "E.batch_records, real = 100, E.passages\n"
        "def noted(self, texts):\n"
        f"    with open({str(tmp_path)!r} + f'/{{os.getpid()}}.texts', 'a') as file:\n"
        "        file.writelines(text + '\\n' for text in texts)\n"
        f"    while os.path.exists({str(tmp_path / 'hold')!r}):\n"
        "        __import__('time').sleep(0.05)\n"
        "    return real(self, texts)\n"
        "E.passages = noted\n"
    )

    def encoded(worker):
        with suppress(FileNotFoundError):
            noted = (tmp_path / f"{worker.pid}.texts").read_text().splitlines()
            return [text for text in noted if text not in substance.examples()]

    shared.env["PYTHONPATH"] = str(tmp_path)
    (tmp_path / "hold").touch()
    send(shared, 1_000)
    doomed, *others = [shared.start("worker") for _ in range(3)]
    until(lambda: all(map(encoded, [doomed, *others])))
    in_flight = [text for worker in [doomed, *others] for text in encoded(worker)]
    assert len(in_flight) == len(set(in_flight))
    doomed.kill()
    (tmp_path / "hold").unlink()
    assert_whole(shared)
    assert sorted(text for worker in others for text in encoded(worker)) == sorted(messages(1_000))


def test_an_import_outlives_the_web_process(site):
    site.serve()
    send(site, 5)
    job = site.upload("imports/", "many.csv", csv(FIVE * 2_400)).json()
    until(lambda: site.sql("SELECT 1 FROM feedback_import WHERE created > 0"))
    site.kill()
    assert site.sql("SELECT state FROM feedback_import") == [("running",)]
    site.serve()
    assert finished(site, job)["created"] == 12_000
    assert_whole(site, imported=12_000)


@pytest.mark.postgres
def test_work_goes_on_while_redis_is_flushed_stopped_and_started(shared, redis):
    send(shared, 300)
    redis.client.flushall()
    shared.start("worker", "--no-chores")
    shared.start("scheduler", "--heartbeat", shared.folder / "alive")
    assert_whole(shared)
    assert (shared.folder / "alive").exists()

    redis.crash()
    send(shared, 300)
    assert json.load(urlopen(f"{shared.address}/readyz"))["redis"] == "unreachable"
    assert_whole(shared)

    redis.start()
    until(lambda: any(client["cmd"] == "brpop" for client in redis.client.client_list()))
    send(shared, 300)
    assert_whole(shared)
    assert all(process.poll() is None for process in shared.processes)


@pytest.mark.postgres
def test_everything_carries_on_after_postgresql_crashes(tmp_path, postgres, redis, encoder):
    with Site(tmp_path / "data", postgres.url) as site:
        site.env["REDIS_URL"] = redis.url
        site.serve()
        site.start("worker")
        send(site, 5)
        site.settled()
        send(site, 1_000)
        job = site.upload("imports/", "many.csv", csv(FIVE * 2_400)).json()
        until(lambda: site.sql("SELECT 1 FROM feedback_import WHERE created > 0"))
        postgres.crash()
        assert status_of(lambda: send(site, 1)) == 503
        assert status_of(lambda: urlopen(f"{site.address}/readyz")) == 503
        postgres.start()
        until(lambda: status_of(lambda: send(site, 10)) == 200)
        assert finished(site, job)["created"] == 12_000
        assert_whole(site, imported=12_000)
        assert "ticket number" not in site.log.read_text()


@pytest.mark.sqlite
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_refuses_writes_and_loses_nothing(site):
    """The kernel's limit on the size of the server's files stands in for the disk's."""
    server = site.serve()
    send(site, 5)
    site.settled()
    site.call("search/", q="late")
    job = site.upload("imports/", "many.csv", csv(FIVE * 2_400)).json()
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2**21, resource.RLIM_INFINITY))
    until(lambda: status_of(lambda: send(site, 200)) == 503)
    until(lambda: "Task feedback.tasks.run_import" in site.log.read_text())
    assert site.call("search/", q="slow delivery")["results"]
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    send(site, 10)
    assert finished(site, job)["created"] == 12_000
    assert_whole(site, imported=12_000)
