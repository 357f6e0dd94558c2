"""What exports and the search page's list say of a record's themes and topics."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest

from feedback.exporting import columns
from tests.helpers import FILLER, add, counts, make_workspace, run_import, stored

URL = "/api/v1/export/"
COLD, KIND = "The food was cold and terrible.", "The driver was wonderful and kind."
LONG = f"{FILLER * 9}{COLD} {KIND}"


def mention(theme, record, words):
    start = record.text.index(words)
    theme.mentions.create(feedback=record, start=start, end=start + len(words), fit=1)


@pytest.fixture
def records(workspace):
    own = {"text": LONG, "metadata": {"tone": "mine", "themes": "mine too"}}
    long, short, vague = add(workspace, own, "Cold soup, awful", "Very bad")
    themes, topics = workspace.themes, workspace.topics
    cold = themes.create(found_label="=Cold; soggy")
    mention(cold, long, COLD)
    mention(themes.create(found_label="Kind drivers"), long, KIND)
    mention(themes.create(found_label="Hidden", is_hidden=True), long, FILLER)
    mention(themes.create(found_label="Soup", merged_into=cold), short, "Cold soup")
    mention(themes.create(found_label="Vague", aside="vague"), vague, "Very bad")
    topics.create(name="Followed", theme=cold)
    drivers = topics.create(name="Drivers")
    drivers.tags.create(feedback=long, likelihood=0.9, start=LONG.index(KIND), end=len(LONG))
    drivers.tags.create(feedback=short, likelihood=0.4)
    drivers.tags.create(feedback=vague, likelihood=0.6)
    return long, short, vague


def test_every_format_has_themes_topics_and_tone(api, workspace, records, monkeypatch):
    monkeypatch.setattr(columns, "BATCH", 2)
    files = {f: api.get(URL, {"format": f}).getvalue() for f in ["csv", "jsonl", "xlsx", "npz"]}
    lines = [json.loads(line) for line in files["jsonl"].splitlines()]
    assert [(line["themes"], line["topics"]) for line in lines] == [
        (["=Cold; soggy", "Kind drivers"], ["Drivers", "Followed"]),
        (["=Cold; soggy"], ["Followed"]),
        ([], ["Drivers"]),
    ]
    for tone in ["complaint", "praise", "request", "neutral"]:
        toned = api.get(URL, {"format": "jsonl", "tone": tone}).getvalue().splitlines()
        assert list(map(json.loads, toned)) == [line for line in lines if tone in line["tone"]]
    assert {"complaint", "praise"} <= set(lines[0]["tone"])

    first, *_ = csv.DictReader(io.StringIO(files["csv"].decode("utf-8-sig")))
    assert list(first)[-4:] == ["metadata", "themes", "topics", "tone"]
    assert (first["themes"], first["metadata.tone"]) == ("'=Cold, soggy; Kind drivers", "mine")
    sheet = zipfile.ZipFile(io.BytesIO(files["xlsx"])).read("xl/worksheets/sheet1.xml")
    assert (b"Drivers; Followed" in sheet, b"<f>" in sheet) == (True, False)
    beside_vectors = np.load(io.BytesIO(files["npz"]))["records"].tobytes().splitlines()
    assert sorted(map(json.loads, beside_vectors), key=lambda each: each["id"]) == [
        {name: line[name] for name in ["id", *columns.COLUMNS]} for line in lines
    ]

    # Short texts with no id are known by their whole row, of which themes must be no part.
    workspace.themes.update(given_label="Renamed")
    for format in ["csv", "jsonl", "xlsx"]:
        copy, name = make_workspace(format), f"export.{format}"
        assert counts(run_import(workspace, files[format], name)) == {"unchanged": 3}
        run_import(copy, files[format], name)
        later = api.get(URL, {"format": format}).getvalue()
        assert counts(run_import(copy, later, name)) == {"unchanged": 3}
        assert stored(copy, "text", "metadata") == stored(workspace, "text", "metadata")


def test_a_list_marks_the_statement_that_is_in_its_theme_or_topic(log_in, workspace, records):
    viewer, (long, _, vague) = log_in("viewer"), records
    followed, drivers = workspace.topics.order_by("id")

    def marked(record, **query):
        page = viewer.get("/w/shop/search/", query)
        [row] = [row for row in page.context["rows"] if row.record == record]
        return "".join(piece.text for piece in row.pieces()), row.after(), page.text

    for query in [{"theme": followed.theme_id}, {"topic": followed.pk, "collapse": "true"}]:
        statement, after, page = marked(long, **query)
        assert (statement, after) == (COLD, f" {KIND}")
        assert f'<span class="statement">{COLD}</span>' in page
    assert marked(long, topic=drivers.pk)[0] == KIND
    assert marked(vague, topic=drivers.pk)[0] == "Very bad"
    assert marked(long)[0] == LONG[:600]
