"""Input that is legal but large is bounded by its bytes as well as by its count."""

import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core import api as core_api
from feedback import erasure, limits
from feedback.attachments import intake
from search.index import words
from search.models import Unindexed
from search.query import retrieval
from tests import files
from tests.helpers import (
    FIVE,
    add,
    embed,
    run_import,
    run_jobs,
    store,
    stored,
    undone,
)


def test_long_records_end_a_page_early_and_none_is_missed(workspace, api, monkeypatch):
    monkeypatch.setattr(core_api, "PAGE_CHARACTERS", 1_000)
    records = store(workspace, *("x" * size for size in [10, 2_000, 400, 400, 400, 10, 10]))
    pages = [api.get("/api/v1/feedback/?page_size=1000").json()]
    while pages[-1]["next"]:
        pages.append(api.get(pages[-1]["next"]).json())
    assert [len(page["results"]) for page in pages] == [4, 1, 1, 1]
    assert [r["id"] for page in pages for r in page["results"]] == [r.pk for r in records][::-1]
    assert api.get(pages[1]["previous"]).json()["results"] == pages[0]["results"]


def test_long_results_end_an_answer_early(encoder, workspace, api, monkeypatch):
    monkeypatch.setattr(retrieval, "PAGE_CHARACTERS", 40)
    add(workspace, *FIVE)
    answer = api.get("/api/v1/search/", {"q": "order", "min_similarity": -1}).json()
    assert (answer["count"], len(answer["results"])) == (5, 2)
    assert "Use offset" in answer["notice"]


def test_a_large_write_is_left_to_the_worker_to_index(encoder, workspace, api, monkeypatch):
    monkeypatch.setattr(words, "CHARACTERS", 30)
    store(workspace, {"text": "quokka", "external_id": "0"})
    api.post("/api/v1/feedback/", [{"text": t, "external_id": n} for n, t in enumerate(FIVE)])
    assert Unindexed.objects.count() == 5
    assert not words.is_held(workspace.pk, "quokka")
    embed()
    assert not Unindexed.objects.exists()
    assert all(words.is_held(workspace.pk, text) for text in FIVE)


def test_records_with_thousands_of_fields_leave_the_search_page_small(workspace, log_in):
    many = [
        {"text": "a", "metadata": {f"{n}-{k}": 1 for k in range(size)}}
        for n, size in enumerate([12_000] * 3 + [2_000] * 3)
    ]
    store(workspace, *[{"text": "b", "metadata": {"shop": "Leeds"}}] * 2, *many)
    page = log_in("viewer").get("/w/shop/search/")
    assert len(page.content) < 200_000
    assert "shop" in page.context["field_filter"]["values"]


@pytest.mark.parametrize(("limit", "at_once"), [("MAX_BYTES", 0), ("MAX_SECONDS", 1)])
def test_a_large_zip_is_unpacked_in_the_background(
    workspace, api, log_in, monkeypatch, limit, at_once
):
    monkeypatch.setattr(intake, limit, -1)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in {
            "a.png": files.picture(),
            "b.png": files.picture(1),
            "c": b"x",
        }.items():
            archive.writestr(name, content)
    upload = SimpleUploadedFile("all.zip", buffer.getvalue())
    answer = api.post("/api/v1/attachments/", {"file": upload}, "multipart")
    assert (answer.status_code, workspace.feedback.count()) == (202, at_once)
    run_jobs()
    job = workspace.imports.get(pk=answer.json()["import"]["id"])
    assert (job.state, job.created, job.rejected, job.done) == ("done", 2, 1, 3)
    assert "c: This is not a JPEG" in log_in("editor").get(job.get_absolute_url()).text
    assert all(record.submitted_at for record in workspace.feedback.all())
    undone(job)
    assert not workspace.attachments.exists()


def test_a_call_with_too_many_fields_is_refused_whole(workspace, api, monkeypatch):
    monkeypatch.setattr(limits, "FIELDS_PER_CALL", 3)
    answer = api.post("/api/v1/feedback/", [{"text": "a", "metadata": {"a": 1, "b": 2}}] * 2)
    assert (answer.status_code, workspace.feedback.count()) == (413, 0)


def test_importing_again_and_deleting_take_no_query_for_each_record(
    workspace, django_assert_max_num_queries
):
    run_import(workspace, content := "id,text\n" + "".join(f"{n},Late {n}\n" for n in range(200)))
    with django_assert_max_num_queries(150):
        assert run_import(workspace, content).unchanged == 200
        assert erasure.erase(workspace, stored(workspace, "id")) == 200
