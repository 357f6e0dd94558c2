"""The backup was written by 0.2.0, and holds its tables, triggers and vectors of whole records.

One workspace has the default model, a fixed threshold, a mark and a taught topic. The other has a
hosted model, which was the tests' own loopback service.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.helpers import until
from tests.provider import KEY

BACKUP = Path(__file__).with_name("backup-0.2.0.zip")
MIXED = "Lovely pan. The delivery was painfully slow."
THEME = """
INSERT INTO insights_theme (
    id, workspace_id, is_broad, is_filler, found_label, quotes, variety, given_label, is_hidden
) VALUES (7, 1, 0, 0, 'Parcel', '[1]', 1, 'Late parcels', 0);
INSERT INTO insights_placement (feedback_id, workspace_id, theme_id, x, y, is_anchor)
VALUES (1, 1, 7, 0, 0, 1), (6, 1, 7, 0, 0, 0), (2, 1, NULL, 0, 0, 0);
"""


def searched(site, *arguments):
    return json.loads(site.run("search_feedback", "--json", *arguments).stdout)


@pytest.mark.parametrize("way", [pytest.param("in place", marks=pytest.mark.sqlite), "restored"])
def test_a_released_site_stays_searchable_and_keeps_what_people_gave_it(
    site, provide, way, tmp_path
):
    service = provide()
    site.env |= {
        "EMBEDSITE_PROVIDER_OPENAI_URL": service.url,
        "EMBEDSITE_PROVIDER_OPENAI_KEY": KEY,
    }
    with ZipFile(BACKUP) as archive:
        database_file = archive.extract(
            "db.sqlite3", site.folder if way == "in place" else tmp_path
        )
    with closing(sqlite3.connect(database_file)) as database, database:
        database.executescript(THEME)
        database.execute("UPDATE sqlite_sequence SET seq = 99 WHERE name = 'feedback_feedback'")
    if way == "restored":
        with ZipFile(tmp_path / "backup.zip", "w") as archive:
            archive.write(database_file, "db.sqlite3")
        site.run("restore", tmp_path / "backup.zip")

    before = searched(site, "slow delivery")
    assert (before["pending"], before["count_is_estimate"]) == (9, True)
    assert {(MIXED, None), ("Delivery was really fast.", None)} <= {
        (result["passage"], result["tone"]) for result in before["results"]
    }
    assert searched(site, "feature requests")["count"] == 0
    assert searched(site, "wysylka", "--mode=keyword")["count"] == 1

    site.serve()
    assert site.settled()["embedded"] == 9
    after = site.call("search/", q="slow delivery")
    assert (after["tone"], after["min_similarity"]) == ("complaint", 0.3)
    passages = [result["passage"] for result in after["results"]]
    assert passages[0] == "The delivery was painfully slow."
    assert "Delivery was really fast." not in passages
    assert site.sql("SELECT count(*) FROM evaluation_judgment") == [(1,)]
    [topic] = site.call("topics/")["results"]
    assert topic["marks"] == 2
    [theme] = site.call("themes/")["results"]
    assert (theme["id"], theme["label"], theme["size"]) == (7, "Late parcels", 2)

    def tagged():
        return {
            each["external_id"] for each in site.call(f"topics/{topic['id']}/feedback/")["results"]
        }

    until(lambda: tagged() == {"r0", "r5"})

    hosted = ["--workspace", "hosted"]
    assert searched(site, "the delivery was slow", *hosted)["results"][0]["passage"] == MIXED
    unsure = searched(site, "delivery", "--tone=complaint", *hosted)
    assert (unsure["awaits_splitting"], unsure["count_is_estimate"]) == (True, True)
    assert "Splitting them into statements takes" in site.run("models", "list", *hosted).stdout
    assert not [text for text in service.inputs if "Lovely pan" in text]
    site.run("models", "split", "openai:text-embedding-3-small", *hosted)
    [first, *_] = searched(site, "the delivery was slow", *hosted)["results"]
    assert (first["passage"], first["tone"]) == ("The delivery was painfully slow.", "complaint")
    assert service.inputs.count("Lovely pan.") == 1
    assert "Delivery was really fast." not in service.inputs
    if way == "in place":  # The ids of deleted records are not given out again.
        assert site.call("feedback/", {"text": "New"})["id"] == 100
