import json
import random
import re
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest

from tests.helpers import FIVE, messages, until, write_csv
from tests.services import free_port


def test_imported_feedback_is_searchable_from_the_command_line_and_the_api(site, tmp_path):
    site.run("import_feedback", write_csv(tmp_path / "five.csv", FIVE))
    printed = json.loads(site.run("search_feedback", "slow delivery", "--json").stdout)
    assert printed["results"][0]["text"] == FIVE[0]
    assert re.fullmatch(r"es_\S+\n", site.run("create_api_key").stdout)

    site.serve()
    assert urlopen(f"{site.address}/healthz").status == 200
    assert site.call("search/", q="slow delivery") == printed
    for name in ["secret_key", *["db.sqlite3", "db.sqlite3-wal"] * (not site.env["DATABASE_URL"])]:
        assert stat.S_IMODE((site.folder / name).stat().st_mode) == 0o600


@pytest.mark.sqlite
def test_kill_9_loses_and_repeats_nothing(site):
    chance = random.Random(0)
    acknowledged = []
    for _ in range(3):
        site.serve()
        for _ in range(2):
            batch = [{"text": text} for text in messages(500, len(acknowledged))]
            acknowledged += [record["id"] for record in site.call("feedback/", batch)]
        time.sleep(chance.random())
        site.kill()
    site.serve()
    assert site.settled()["embedded"] == len(acknowledged)
    embedded = site.sql("SELECT feedback_id FROM search_embedding ORDER BY 1")
    assert [pk for (pk,) in embedded] == acknowledged
    # Ids are never reused, so a vector that was stored twice would have left a gap.
    assert site.sql("SELECT max(id) FROM search_embedding") == [(len(acknowledged),)]


def test_import_edits_and_search_at_once_from_two_processes(site, tmp_path):
    site.serve()
    records = site.call("feedback/", [{"text": text} for text in FIVE])
    site.settled()
    importer = site.start("import_feedback", write_csv(tmp_path / "many.csv", messages(1200)))

    def edit_and_search(record):
        edits = 0
        while importer.poll() is None:
            edits += 1
            site.call(f"feedback/{record['id']}/", {"text": f"Edit {edits}"}, "PATCH")
            site.call("search/", q="parcel is late")
        return edits

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(edit_and_search, records[:2]))
    assert importer.returncode == 0
    assert site.settled()["embedded"] == 1205
    assert site.call("search/", q="anything", min_similarity=-1)["count"] == 1205
    assert "Traceback" not in site.log.read_text()


@pytest.mark.sqlite
def test_runserver_gets_feedback_embedded(site):
    site.serve(command=("runserver", "--noreload", str(free_port())))
    site.call("feedback/", {"text": FIVE[0]})
    assert site.settled()["embedded"] == 1
    assert urlopen(f"{site.address}/static/embedsite/site.css").status == 200


@pytest.mark.sqlite
def test_a_model_on_disk_needs_no_network_and_nothing_reports_home(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def guard(event, details):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo', 'urllib.Request'):\n"
        f"        open({str(tmp_path / 'attempts')!r}, 'a').write(repr(details))\n"
        "        raise OSError('no network')\n"
        "sys.addaudithook(guard)\n"
        # Learning tone from every example would take most of a minute.
        "from search.statements import examples\n"
        "every = examples._statements()\n"
        "examples._statements = lambda: examples.Examples(every.texts[::11], every.tones[::11])\n"
    )
    (site.folder / "model-cache").unlink()
    site.env["PYTHONPATH"] = str(tmp_path)
    for name in ["CI", "OPENVINO_TELEMETRY_OPTOUT", "HF_HUB_DISABLE_TELEMETRY"]:
        site.env.pop(name, None)
    site.run("import_feedback", write_csv(tmp_path / "five.csv", FIVE))
    assert not (tmp_path / "attempts").exists()
    assert site.sql("SELECT count(*) FROM search_embedding") == [(5,)]


@pytest.mark.sqlite
def test_help_loads_no_heavy_library(site):
    site.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = site.run("import_feedback", "--help").stderr
    assert "search.embed.embedder" in imported
    assert not re.search(r"\| +(torch|openvino|sentence_transformers|av|rapidocr)$", imported, re.M)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search_feedback", "late", "--workspace", "nope"], "There is no workspace 'nope'"),
        (["search_feedback", "late", "--top-k", "0"], "--top-k"),
        (["import_feedback", "missing.csv"], "missing.csv"),
        (["create_api_key", "--workspace", "!!"], "needs a letter"),
        (["worker"], "Set REDIS_URL"),
        (["serve", "--port", "99999"], "Cannot listen"),
    ],
)
@pytest.mark.sqlite
def test_a_failing_command_says_why(site, arguments, message):
    done = site.run(*arguments, check=False)
    assert done.returncode
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.sqlite
def test_an_export_from_the_command_line_imports_back(site, tmp_path):
    site.run("import_feedback", write_csv(tmp_path / "five.csv", FIVE), "--no-embed")
    lines = site.run("export_feedback", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["text"] for line in lines] == FIVE
    site.run("export_feedback", "--output", tmp_path / "all.xlsx")
    assert "5 unchanged" in site.run("import_feedback", tmp_path / "all.xlsx", "--no-embed").stdout


@pytest.mark.sqlite
def test_a_deleted_record_leaves_no_trace_in_the_data_folder(site, tmp_path):
    for text in ["Zanzibarqq ruined it", "Zanzibarqq mended it"]:
        (tmp_path / "a.csv").write_text(f"id,text\na,{text}\nb,Fine\n")
        site.run("import_feedback", tmp_path / "a.csv")

    def traces():
        files = [path for path in site.folder.rglob("*") if path.is_file()]
        return [path for path in files if b"anzibarqq" in path.read_bytes()]

    assert traces()
    site.serve()
    site.call("feedback/1/", method="DELETE")
    site.kill()
    site.serve()
    until(lambda: not traces())
