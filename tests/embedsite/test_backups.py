import json
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

from tests.helpers import FIVE, LONG
from tests.site import Site

RECORDS = [
    *({"text": text, "submitted_at": "2026-03-31T09:30:00.5Z", "rating": 2} for text in FIVE),
    {"text": LONG + " भुगतान\t\\N", "metadata": {"a": [1, None], "ü": "x"}},
]


def seen(site):
    searches = [
        json.loads(site.run("search_feedback", "parcel fire", "--json", *options).stdout)["results"]
        for options in [["--min-similarity=-1"], ["--mode=keyword"]]
    ]
    return (
        [[(r["id"], pytest.approx(r["similarity"], abs=1e-3)) for r in each] for each in searches],
        [
            json.loads(line)
            for line in site.run("export_feedback", "--format=jsonl").stdout.splitlines()
        ],
        [
            (pk, bytes(vector))
            for pk, vector in site.sql("SELECT id, vector FROM search_embedding ORDER BY 1")
        ],
    )


def test_a_backup_moves_from_sqlite_to_this_database_and_back(site, tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    with Site(tmp_path / "first") as first, Site(tmp_path / "last") as last:
        first.run("import_feedback", tmp_path / "in.jsonl")
        (copy := first.folder / "model-copies/abc").mkdir(parents=True)
        (copy / "weights").write_bytes(b"1")
        site.key, before = first.key, seen(first)
        first.run("backup", tmp_path / "one.zip")

        site.run("restore", tmp_path / "one.zip")
        assert site.sql("SELECT count(*) FROM search_pending") == [(0,)]
        assert seen(site) == before
        assert "has data already" in site.run("restore", tmp_path / "one.zip", check=False).stderr
        site.serve()
        site.run("backup", tmp_path / "two.zip")
        assert site.call("feedback/", {"text": "Soup arrived cold"})["id"] == len(RECORDS) + 1
        assert site.settled()["embedded"] == len(RECORDS) + 1

        last.run("restore", tmp_path / "two.zip")
        assert seen(last) == before
        assert (last.folder / "model-copies/abc/weights").read_bytes() == b"1"


def test_a_database_from_the_first_release_opens_whole(site, tmp_path):
    with Site(tmp_path / "old") as old:
        for app in ["evaluation", "search"]:
            old.run("migrate", app, "0001")
        with closing(sqlite3.connect(old.folder / "db.sqlite3")) as database, database:
            database.execute(
                "INSERT INTO workspaces_workspace VALUES (1, 'default', 'default', 0, '2026-12-01')"
            )
            database.execute(
                """INSERT INTO feedback_feedback (
                    workspace_id, text, text_hash, external_id, source, category, language,
                    detected_language, metadata, row_key, created_at
                ) VALUES (1, 'The parcel was late', 'a', '', '', '', '', '', ?, '', '2026-12-01')
                """,
                ['{"shop": "York"}'],
            )
        site.run("restore", old.folder / "db.sqlite3")
        for each in [old, site]:
            assert "was late" in each.run("search_feedback", "parcel").stdout
            assert each.sql("SELECT name, uses FROM feedback_fieldname") == [("shop", 1)]


@pytest.mark.sqlite
def test_a_damaged_or_later_backup_is_refused_and_changes_nothing(site, tmp_path):
    with Site(tmp_path / "first") as first:
        first.run("create_api_key")
        first.run("backup", whole := tmp_path / "whole.zip")
        with closing(sqlite3.connect(first.folder / "db.sqlite3")) as database, database:
            database.execute("INSERT INTO django_migrations VALUES (999, 'search', '9999', '2030')")
    (tmp_path / "short.zip").write_bytes(whole.read_bytes()[:-500])
    ZipFile(tmp_path / "empty.zip", "w").close()
    for name, reason in [
        ("short.zip", "not a whole backup"),
        ("empty.zip", "not a whole backup"),
        ("first/db.sqlite3", "later version"),
    ]:
        assert reason in site.run("restore", tmp_path / name, check=False).stderr
    assert site.sql("SELECT count(*) FROM workspaces_workspace") == [(0,)]
