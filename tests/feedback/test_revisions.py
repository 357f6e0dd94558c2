"""A person's work is never lost or doubled."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from feedback import bulk_edits
from feedback.importing import reports
from feedback.models import Feedback, Import
from tests.helpers import (
    counts,
    run_import,
    run_jobs,
    store,
    stored,
    undone,
)

FILE = "id,text,category,shop\nt-1,The zip broke,Quality,Leeds\nt-2,Late again,,York\n"


def patch(api, record, **fields):
    answer = api.patch(f"/api/v1/feedback/{record.pk}/", fields)
    assert answer.status_code == 200, answer.text
    return answer.json()


def opened(client, url):
    """What a browser would send of the form, untouched."""
    page = client.get(url)
    form = page.context["adminform"].form if "admin" in url else page.context["form"]
    values = {field.html_name: field.value() for field in form}
    return {name: "" if value is None else value for name, value in values.items()}


def previewed(client, *contents):
    files = [SimpleUploadedFile(f"{n}.csv", text.encode()) for n, text in enumerate(contents)]
    page = client.post("/w/shop/add/", {"file": files}, follow=True)
    return page.redirect_chain[-1][0], page


def test_edits_stay_until_the_source_changes_that_field(workspace, api, log_in):
    run_import(workspace, FILE)
    first, second = workspace.feedback.order_by("id")
    patch(api, first, text="The zipper broke", metadata={"note": "called"})
    bulk_edits.set_category(workspace, [first.pk, second.pk], "Mine")
    mine = stored(workspace, "text", "category", "metadata")

    again = run_import(workspace, FILE, "again.csv")
    assert (counts(again), again.edits_kept, again.conflicts) == ({"unchanged": 2}, 1, 0)
    assert stored(workspace, "text", "category", "metadata") == mine

    newer = FILE.replace("Quality", "Returns").replace("York", "Hull")
    _, page = previewed(log_in("editor"), newer)
    assert re.search(r"<strong>1</strong> conflict<", page.text)
    job = run_import(workspace, newer, "newer.csv")
    assert (counts(job), job.conflicts) == ({"updated": 2}, 1)
    assert page.context["forecast"].conflicting == reports.conflicting(job) == [first.pk]
    assert stored(workspace, "text", "category", "metadata") == [
        ("The zipper broke", "Returns", {"note": "called"}),
        ("Late again", "Mine", {"shop": "Hull"}),
    ]
    undone(job)
    run_import(workspace, FILE, "once more.csv")
    assert stored(workspace, "text", "category", "metadata") == mine


@pytest.mark.parametrize(
    "content",
    ["id,text\n1,The zip broke\n", "text\nThe zip broke\n", "id,text\nt-1,The zip broke\n"],
)
def test_a_record_is_recognised_after_its_source_id_and_text_are_edited(workspace, api, content):
    run_import(workspace, content)
    record = workspace.feedback.get()
    for change in [{"source": "Shop"}, {"text": "It tore"}, {"external_id": "9", "source": "Web"}]:
        patch(api, record, **change)
        assert counts(run_import(workspace, content, "next.csv")) == {"unchanged": 1}
    assert stored(workspace, "text", "source", "external_id") == [("It tore", "Web", "9")]


def test_categories_that_were_set_in_an_export_outlast_the_next_file(workspace, api):
    run_import(workspace, FILE)
    export = api.get("/api/v1/export/").getvalue().replace(b"Quality", b"Mine")
    run_import(workspace, export, "export.csv")
    run_import(workspace, FILE)
    assert stored(workspace, "category") == ["Mine", ""]


VERSIONS = st.lists(st.tuples(*[st.sampled_from(["", "p", "q"])] * 2), min_size=1, max_size=4)


@settings(max_examples=25)
@given(VERSIONS, st.randoms(use_true_random=False))
@pytest.mark.slow
def test_undoing_in_any_order_never_brings_back_what_was_undone(workspace, versions, chance):
    Feedback.objects.all().delete()
    Import.objects.all().delete()
    run_import(workspace, "id,text,a,b\nt-1,Version first,x,\n")
    jobs = {
        f"Version {n}": run_import(workspace, f"id,text,a,b\nt-1,Version {n},{a},{b}\n")
        for n, (a, b) in enumerate(versions)
    }
    for text in chance.sample(list(jobs), len(jobs)):
        undone(jobs.pop(text))
        assert stored(workspace, "text") == [["Version first", *jobs][-1]]
    assert stored(workspace, "metadata") == [{"a": "x"}]


def test_undo_spares_what_the_api_has_written_since(workspace, api):
    run_import(workspace, FILE)
    job = run_import(
        workspace, "id,text,category,shop,till\nt-1,New,Other,Hull,4\nt-3,Three,,,\nt-4,Four,,,\n"
    )
    sent = [
        {"external_id": "t-1", "text": "New", "metadata": {"shop": "Hull", "till": "4", "n": 1}},
        {"external_id": "t-3", "text": "Three, from the API"},
    ]
    api.post("/api/v1/feedback/", sent)
    undone(job)
    assert stored(workspace, "text", "category", "metadata") == [
        ("New", "Quality", {"shop": "Hull", "till": "4", "n": 1}),
        ("Late again", "", {"shop": "York"}),
        ("Three, from the API", "", {}),
    ]


def test_undo_restores_single_fields_of_the_metadata(workspace):
    run_import(workspace, FILE)
    job = run_import(workspace, "id,text,shop,till\nt-1,The zip broke,Hull,4\n")
    run_import(workspace, "id,text,team\nt-1,The zip broke,North\n")
    undone(job)
    assert stored(workspace, "metadata")[0] == {"shop": "Leeds", "team": "North"}


@pytest.mark.parametrize(
    "url", ["/w/shop/feedback/{}/edit/", "/admin/feedback/feedback/{}/change/"]
)
def test_two_browsers_keep_both_changes_or_see_a_conflict(workspace, log_in, url):
    [record], client = store(workspace, {"text": "One\ntwo", "rating": 1}), log_in("admin")
    form = opened(client, url := url.format(record.pk)) | {"text": "One\r\ntwo"}
    assert client.post(url, form | {"category": "Mine"}).status_code == 302
    assert client.post(url, form | {"rating": 5}).status_code == 302
    assert stored(workspace, "text", "category", "rating") == [("One\ntwo", "Mine", 5)]

    page = client.post(url, form | {"category": "Yours"})
    assert "someone else has meanwhile changed this to “Mine”" in page.text
    assert stored(workspace, "category") == ["Mine"]
    seen = html.unescape(re.search(r'name="seen" value="(.*?)"', page.text)[1])
    client.post(url, form | {"category": "Yours", "seen": seen})
    assert stored(workspace, "category", "rating") == [("Yours", 5)]


def test_a_form_that_is_sent_twice_acts_once(workspace, log_in):
    client = log_in("admin")
    form = {"text": "good", "split": "lines", "csrfmiddlewaretoken": "first page"}
    for sent in [form, form, form | {"csrfmiddlewaretoken": "second page"}]:
        assert client.post("/w/shop/add/", sent).url == "/w/shop/search/"
    assert workspace.feedback.count() == 2

    form = {"workspace": workspace.pk, "role": "viewer", "csrfmiddlewaretoken": "first page"}
    pages = [client.post("/admin/workspaces/apikey/add/", form) for _ in range(2)]
    [secret] = {page.context["secret"] for page in pages}
    assert workspace.api_keys.get().find(secret)


def test_several_files_are_previewed_in_turn_or_imported_together(workspace, log_in):
    client = log_in("editor")
    url, page = previewed(client, "text,team\nOne,A\n", "comment\nTwo\n", "text,team\nThree,B\n")
    assert "2 more files follow" in page.text
    form = {"role0": "text", "role1": "category", "source": "Shop", "import": "all"}
    following = client.post(url, form).url
    assert client.post(following, {"role0": "text", "import": "1"}).status_code == 302
    run_jobs()
    assert sorted(stored(workspace, "text", "category", "source")) == [
        ("One", "A", "Shop"),
        ("Three", "B", "Shop"),
        ("Two", "", ""),
    ]
    assert counts(run_import(workspace, "text,team\nOne,A\n")) == {"unchanged": 1}


def test_a_date_beyond_the_calendar_is_refused_whole_and_a_stored_one_is_readable(
    workspace, api, log_in, settings
):
    sent = [{"text": "a"}, {"text": "b", "submitted_at": "9998-12-31T23:59:59-05:00"}]
    assert api.post("/api/v1/feedback/", sent).status_code == 400
    assert not workspace.feedback.exists()
    [record], client = store(workspace, "a"), log_in("editor")
    page = client.post(
        f"/w/shop/feedback/{record.pk}/edit/", {"text": "a", "submitted_at": "9999-12-31"}
    )
    assert "The year must be" in page.text

    workspace.feedback.update(submitted_at="9999-01-01T04:59:59Z")
    assert api.get("/api/v1/feedback/").json()["results"][0]["submitted_at"].startswith("9999")
    for path in ["", "search/", "trends/", "trends/compare/", "export/", f"feedback/{record.pk}/"]:
        assert client.get(f"/w/shop/{path}").status_code == 200
    assert patch(api, record, category="x")["category"] == "x"


@pytest.mark.parametrize(("old", "new"), [(1, True), (0, False), ([1], [True]), (10, 10.0)])
def test_a_value_that_python_calls_equal_is_still_stored(workspace, api, old, new):
    for value in [old, new]:
        api.post("/api/v1/feedback/", {"text": "a", "external_id": "1", "metadata": {"v": value}})
    assert repr(stored(workspace, "metadata")) == repr([{"v": new}])


def test_a_source_that_has_caught_up_with_an_edit_can_change_back(workspace, api):
    run_import(workspace, FILE)
    patch(api, workspace.feedback.earliest("id"), category="Returns")
    assert counts(run_import(workspace, FILE.replace("Quality", "Returns"))) == {"unchanged": 2}
    assert (run_import(workspace, FILE).conflicts, stored(workspace, "category")[0]) == (
        0,
        "Quality",
    )


def test_an_old_export_does_not_outlast_the_source_and_edits_can_be_given_up(workspace, api):
    run_import(workspace, FILE)
    export, newer = api.get("/api/v1/export/").getvalue(), FILE.replace("The zip", "The lid")
    for content in [newer, export, newer]:
        run_import(workspace, content)
    assert stored(workspace, "text")[0] == "The lid broke"

    bulk_edits.set_category(workspace, stored(workspace, "id"), "Oops")
    sent = {"file": SimpleUploadedFile("a.csv", newer.encode()), "replace_edits": True}
    api.post("/api/v1/imports/", sent, "multipart")
    run_jobs()
    assert stored(workspace, "category")[0] == "Quality"


def test_an_edit_outlasts_undoing_the_import_before_it(workspace):
    run_import(workspace, FILE)
    job = run_import(workspace, FILE.replace("Quality", "Returns"))
    bulk_edits.set_category(workspace, stored(workspace, "id"), "Mine")
    undone(job)
    run_import(workspace, FILE)
    assert stored(workspace, "category") == ["Mine", "Mine"]


def test_a_date_beyond_the_calendar_rejects_its_row_alone(workspace):
    job = run_import(workspace, "text,date\na,2026-01-01\nb,9998-12-31T23:59:59-05:00\n")
    assert counts(job) == {"created": 1, "rejected": 1}


def test_a_source_is_remembered_when_its_export_gains_a_column(workspace, log_in):
    client = log_in("editor")
    url, _ = previewed(client, "id,text\nt-1,The zip broke\n")
    client.post(url, {"role0": "id", "role1": "text", "source": "Helpdesk", "import": "1"})
    run_jobs()
    assert counts(run_import(workspace, "id,text,status\nt-1,The zip broke,open\n")) == {
        "updated": 1
    }
    assert run_import(workspace, "id,text,status\nt-1,The zip broke,shut\n").updated == 1
    run_import(workspace, "text,stars,shop\nLate,1,York\n")
    assert stored(workspace, "source") == ["Helpdesk", ""]


def test_rows_whose_ids_were_rounded_since_are_recognised(workspace):
    run_import(workspace, "id,text\n790123456789012345,It froze\n790123456789012346,Late\n")
    rounded = "id,text\n7.90123E+17,It froze\n7.90123E+17,Cold\n8.1E+17,Late\n"
    assert counts(run_import(workspace, rounded)) == {"unchanged": 1, "created": 2}


def test_a_ticket_stays_one_when_its_channel_changes(workspace):
    row = "Ticket ID,Subject,Description,Source,CCs,Created time\n8801,Late,Very late,{},Ann,{}\n"
    for channel in ["Email", "Portal"]:
        run_import(workspace, row.format(channel, "2026/03/10 9:15 午後"))
    record = workspace.feedback.get()
    assert (record.metadata, record.submitted_at.hour) == ({"Source": "Portal"}, 21)
