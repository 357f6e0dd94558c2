import csv
import io
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from feedback.importing import importer, undo, uploads
from feedback.importing.plan import Choices
from feedback.models import Import
from tests.helpers import (
    add,
    counts,
    embed,
    run_import,
    run_jobs,
    search,
    stored,
    texts,
    undone,
)


def numbered(prefix, numbers, source=""):
    header = "id,text,source\n" if source else "id,text\n"
    return header + "".join(f"{n},{prefix} {n}{source and ',' + source}\n" for n in numbers)


def test_two_customers_who_wrote_good_stay_two_however_often_imported(workspace):
    assert counts(run_import(workspace, "text\ngood\ngood\nlate\n")) == {"created": 3}
    again = run_import(workspace, "Text\nlate\ngood\ngood\ngood\n", "more.csv")
    assert counts(again) == {"created": 1, "unchanged": 3}
    for email in ["jo@example.com", "al@example.com"]:
        assert run_import(workspace, f"text,email\ngood,{email}\n").created == 1


def test_a_long_text_is_recognised_after_its_status_changes(workspace):
    row = "text,status\nThe parcel took nine days and nobody told me,{}\n"
    run_import(workspace, row.format("open"))
    assert counts(run_import(workspace, row.format("closed"))) == {"updated": 1}


@given(st.lists(st.sampled_from(["good", "bad", "late again"]), min_size=1, max_size=30), st.data())
@pytest.mark.slow
def test_overlapping_exports_add_up_to_the_whole(workspace, lines, data):
    workspace.feedback.all().delete()
    rows = [f"2026-01-{1 + n // 3:02},{line}\n" for n, line in enumerate(lines)]
    days = st.integers(0, len(rows) // 3)
    for start, end in [*data.draw(st.lists(st.tuples(days, days), max_size=3)), (0, 99)]:
        run_import(workspace, "date,text\n" + "".join(rows[start * 3 : end * 3]))
    assert sorted(stored(workspace, "text")) == sorted(lines)


@pytest.mark.parametrize("source", ["", "web"])
@pytest.mark.parametrize("name", ["a.csv", "2026.csv"])
def test_row_numbers_in_unrelated_files_do_not_overwrite(workspace, name, source):
    run_import(workspace, numbered("First", range(1, 4), source), "a.csv")
    second = run_import(workspace, numbered("Second", range(1, 6), source), name)
    assert counts(second) == {"created": 5}
    assert "kept apart" in second.notes[0]
    later = run_import(workspace, numbered("Second", range(4, 8), source), "c.csv")
    assert counts(later) == {"created": 2, "unchanged": 2}
    edited = numbered("First", range(1, 4), source).replace("First 2", "Edited")
    assert counts(run_import(workspace, edited, "d.csv")) == {"updated": 1, "unchanged": 2}


def test_an_edit_by_import_is_embedded_again_and_keeps_what_the_file_lacks(workspace, five):
    run_import(workspace, "id,text,category,shop\nt-1,The zip broke,Quality,Leeds\n")
    embed()
    job = run_import(workspace, "id,text,category\nt-1,Soup arrived cold,\n", "other.csv")
    assert counts(job) == {"updated": 1}
    assert "Soup arrived cold" not in texts(search(workspace, "broken zipper", min_similarity=-1))
    embed()
    record = search(workspace, "lukewarm food").results[0].record
    assert (record.text, record.category, record.metadata) == (
        "Soup arrived cold",
        "Quality",
        {"shop": "Leeds"},
    )


MESSY = f"""id,date,rating,email,text
a,2026-01-01,5,jo@example.com,Fine
b,someday,4,jo@example.com,=cmd()
c,2026-01-03,lots,,"Two
lines"
d,2026-01-04,n/a,,No rating
e,2026-01-05,3,,
a,2026-01-01,5,jo@example.com,Fine
a,2026-01-06,1,,Same id
f,2026-01-07,2,,Comma, not quoted
g,2026-01-08,2,,{"x" * 100_001}
"""


def test_every_row_is_accounted_for_and_rejections_can_be_downloaded(api):
    answer = api.post(
        "/api/v1/imports/", {"file": SimpleUploadedFile("a.csv", MESSY.encode())}, "multipart"
    )
    assert (answer.status_code, answer.json()["state"]) == (202, "queued")
    run_jobs()
    url = f"/api/v1/imports/{answer.json()['id']}/"
    job = api.get(url).json()
    assert [job[name] for name in ["state", *Import.COUNTS, "total"]] == ["done", 2, 0, 0, 2, 5, 9]

    content = api.get(f"{url}rejected/").getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(content)))
    places = [("3", "date"), ("4", "rating"), ("9", "id"), ("10", ""), ("11", "text")]
    assert [(row["line"], row["column"]) for row in rows] == places
    assert (rows[0]["reason"], rows[0]["text"]) == (
        "'someday' cannot be read as a date.",
        "'=cmd()",
    )
    assert "example.com" not in content


def test_a_bad_line_of_json_is_rejected_alone(workspace):
    lines = [
        '{"text": "a"}',
        "{oops",
        "5",
        '{"text": "\\ud800"}',
        "[" * 9999,
        '{"text": "b", "n": 1}',
    ]
    job = run_import(workspace, "\n".join(lines), "a.jsonl")
    assert list(job.rejections.values_list("line", flat=True)) == [2, 3, 4, 5]
    assert stored(workspace, "text", "metadata") == [("a", {}), ("b", {"n": 1})]


@pytest.mark.parametrize(
    ("field", "value"),
    [("file", ""), ("date_order", "year"), ("time_zone", "Mars"), ("encoding", "rot13")],
)
def test_a_bad_upload_option_is_named(api, field, value):
    answer = api.post(
        "/api/v1/imports/", {"file": SimpleUploadedFile("a.csv", b"x"), field: value}, "multipart"
    )
    assert (answer.status_code, list(answer.json())) == (400, [field])


def test_an_oversized_upload_is_refused_unread(api):
    answer = api.post("/api/v1/imports/", {"file": "x"}, "multipart", CONTENT_LENGTH=str(2**30 + 1))
    assert (answer.status_code, list(answer.json())) == (413, ["file"])


@pytest.fixture
def started(workspace, monkeypatch):
    monkeypatch.setattr(importer, "BATCH", 2)
    job = uploads.receive(workspace, "a.csv", [b"text,x\n" + b"good,1\n,1\n" * 5], Choices())
    importer.start(job)
    return job


def test_an_interrupted_import_carries_on_where_it_was(workspace, started):
    def crash():
        raise KeyboardInterrupt

    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            importer.run(Import.objects.get(), crash)
    run_jobs()
    assert counts(Import.objects.get(state="done")) == {"created": 5, "skipped": 5}
    assert workspace.feedback.count() == 5


def test_a_cancelled_import_stops_and_can_be_undone(workspace, started, api):
    url = f"/api/v1/imports/{started.pk}/"
    importer.run(started, lambda: api.post(f"{url}cancel/"))
    assert (api.get(url).json()["state"], workspace.feedback.count()) == ("cancelled", 1)
    assert api.post(f"{url}undo/").status_code == 202
    run_jobs()
    assert (api.get(url).json()["undone"], workspace.feedback.count()) == (True, 0)
    assert api.post(f"{url}undo/").status_code == 409


def test_undo_restores_what_was_there_and_spares_later_edits(encoder, workspace):
    fields = "text", "submitted_at", "rating", "category"
    first = run_import(workspace, "id,text,date,rating,category\na,Old,2026-01-01,1,X\n")
    [before] = stored(workspace, *fields)
    second = run_import(
        workspace, "id,text,date,rating,category\na,New,2026-02-02,2,Y\nb,B,,,\n", "b.csv"
    )
    workspace.feedback.update(category="Mine")
    with pytest.raises(undo.CannotUndo, match=r"b\.csv"):
        importer.start_undo(first)
    assert undone(second).undone
    assert stored(workspace, *fields) == [(*before[:3], "Mine")]
    embed()
    assert texts(search(workspace, "Old", min_similarity=0.99)) == ["Old"]
    undone(first)
    assert not workspace.feedback.exists()


def test_an_abandoned_upload_is_removed(workspace, started, monkeypatch):
    draft = uploads.receive(workspace, "a.csv", [b"text\nx"], Choices())
    monkeypatch.setattr(uploads, "KEPT_FOR", timedelta(seconds=-5))
    uploads.delete_expired()
    assert (uploads.is_kept(draft), uploads.is_kept(started)) == (False, True)
    assert Import.objects.get() == started


def test_corrections_are_remembered_for_the_next_file_of_that_layout(workspace, log_in):
    client = log_in("editor")
    file = SimpleUploadedFile("a.csv", b"when,text,team\n03/04/2026,Late,North\n")
    page = client.post("/w/shop/add/", {"file": file}, follow=True)
    assert "Does the day or the month come first" in page.text
    assert not workspace.feedback.exists()
    form = {"role0": "date", "role1": "text", "role2": "category", "date_order": "month"}
    client.post(page.redirect_chain[-1][0], form | {"import": "1"})
    run_jobs()

    run_import(workspace, "TEAM,when,text\nSouth,05/06/2026,Broken\n", "next.csv")
    found = stored(workspace, "category", "submitted_at")
    assert [(category, moment.month) for category, moment in found] == [("North", 3), ("South", 5)]


def test_a_wrong_file_is_named_on_the_page(log_in):
    file = SimpleUploadedFile("report.csv", b"%PDF-1.4")
    assert "is a PDF" in log_in("editor").post("/w/shop/add/", {"file": file}, follow=True).text


def test_pasted_feedback(workspace, log_in):
    client = log_in("editor")
    for split in ["lines", "whole"]:
        client.post("/w/shop/add/", {"text": "good\r\n\r\ngood", "split": split})
    assert stored(workspace, "text") == ["good", "good", "good\n\ngood"]


def test_a_viewer_cannot_import_or_change(encoder, workspace, log_in):
    [record], job = add(workspace, "a"), run_import(workspace, "text\nb")
    client = log_in("viewer")
    for path in ["add/", "bulk/", f"feedback/{record.pk}/edit/", f"imports/{job.pk}/"]:
        assert client.post(f"/w/shop/{path}").status_code == 403


@pytest.mark.parametrize("content", ["id,text\n1,a\n2,b\n", "text\na\nb\n"])
@pytest.mark.sqlite
def test_finding_earlier_rows_seeks_instead_of_scanning(workspace, content):
    run_import(workspace, content)
    with CaptureQueriesContext(connection) as queries:
        run_import(workspace, content)
    lookups = [q["sql"] for q in queries if re.search(r'(external_id|row_key)" IN', q["sql"])]
    assert lookups
    for sql in lookups:
        plan = str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
        assert re.search(r"(external_id|row_key)=\?", plan)
