import io
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone

from feedback import erasure
from feedback.attachments import attachment_files, texts
from feedback.importing import traces, uploads
from feedback.importing.plan import Choices
from feedback.models import Feedback, Rejection
from feedback.privacy import cleanup
from insights.algorithms import phrases
from tests import files
from tests.helpers import (
    add,
    counts,
    deploy,
    embed,
    run_import,
    run_jobs,
    search,
    store,
    stored,
    undone,
)

INPUTS = Path(__file__).parent / "inputs"
CARD, IBAN = "4111 1111 1111 1111", "DE89 3704 0044 0532 0130 00"
TEXT = f"Card {CARD} and {IBAN}, order 112-4839201-7765432, pat@example.com, +44 20 7946 0018"
MASKED = TEXT.replace(CARD, "[card number]").replace(IBAN, "[IBAN]")
MAIL = "The lamp flickers.\n\nOn 3 March 2026 at 10:29 Shop wrote:\n> Would you like a refund?"


def found(workspace, query):
    return [result.record.external_id for result in search(workspace, query).results]


def test_every_door_masks_and_folds(workspace, api, log_in):
    client, text = log_in("admin"), f"{TEXT}\n\n{MAIL}"
    api.post("/api/v1/feedback/", {"text": text, "metadata": {"note": [f"card {CARD}"]}})
    client.post("/w/shop/add/", {"text": text, "split": "whole"})
    client.post("/admin/feedback/feedback/add/", {"workspace": workspace.pk, "text": text})
    run_import(workspace, f'text,date\n"{text}",2026-01-01\n"{text}",card {CARD}\n')
    [patched] = store(workspace, "a")
    api.patch(f"/api/v1/feedback/{patched.pk}/", {"text": text})
    own, quoted = MAIL.split("\n\n")
    assert stored(workspace, "text", "quoted_text") == [(f"{MASKED}\n\n{own}", quoted)] * 5

    client.post(f"/w/shop/feedback/{patched.pk}/edit/", {"text": TEXT})
    texts.correct(attachment_files.attach(patched, "a.png", files.picture()), TEXT)
    patched.refresh_from_db()
    assert (patched.text, patched.attached_text.strip()) == (MASKED, MASKED)
    tables = [Feedback.objects, Rejection.objects, workspace.attachments]
    assert "4111" not in str([list(table.values()) for table in tables]).replace("41111", "")


def test_a_quoted_part_is_kept_shown_and_exported_but_not_searched(encoder, workspace, api, log_in):
    content = (INPUTS / "search-quoted-mail.csv").read_bytes()
    run_import(workspace, content)
    embed()
    assert (found(workspace, "refund"), found(workspace, "iPhone")) == (["q4"], ["q5"])
    first = workspace.feedback.get(external_id="q1")
    assert "Best wishes, the support team" in log_in("viewer").get(first.get_absolute_url()).text

    url = f"/api/v1/feedback/{first.pk}/"
    assert api.patch(url, {"text": first.text}).json()["quoted_text"] == first.quoted_text
    assert counts(run_import(workspace, api.get("/api/v1/export/").getvalue())) == {"unchanged": 5}
    assert api.patch(url, {"text": MAIL, "quoted_text": ""}).json()["text"] == MAIL


def test_html_is_searched_as_its_text(encoder, workspace):
    run_import(workspace, (INPUTS / "search-html.csv").read_bytes())
    embed()
    assert [found(workspace, q) for q in ["font size", "wrong color", "café"]] == [
        ["h5"],
        [],
        ["h3"],
    ]


@pytest.mark.parametrize("ids", [["1", "2", "3"], ["", "", ""]])
def test_stored_records_are_cleaned_on_request_and_their_file_adds_none(workspace, admin_api, ids):
    raw = ["<p>The caf&eacute; was <b>cold</b></p>", f"<div>{TEXT}</div>", MAIL]
    content = "id,text,Reporter\n" + "".join(
        f'{n},"{t}",Pat\n' for n, t in zip(ids, raw, strict=True)
    )
    run_import(workspace, content, roles=[("Reporter", "metadata")])
    for record, text in zip(workspace.feedback.order_by("id"), raw, strict=True):
        Feedback.objects.filter(pk=record.pk).update(text=text, quoted_text="")

    assert admin_api.patch("/api/v1/privacy/", {"masks_emails": True}).json()["masks_emails"]
    said = io.StringIO()
    options = ["--html", "--quotes", "--mask", "--personal-fields"]
    call_command("clean_feedback", "--workspace=shop", *options, stdout=said, verbosity=0)
    assert said.getvalue() == "Records changed: 3 of 3. Fields removed: Reporter.\n"
    assert stored(workspace, "text", "metadata") == [
        ("The café was cold", {}),
        (MASKED.replace("pat@example.com", "[e-mail address]"), {}),
        ("The lamp flickers.", {}),
    ]
    workspace.refresh_from_db()
    assert run_import(workspace, content, "again.csv").created == 0
    assert "Pat" not in str(stored(workspace, "metadata"))


def test_a_cleanup_is_confirmed_and_reaches_the_undo_log(workspace, log_in):
    client = log_in("admin")
    run_import(workspace, "id,text\nt-1,Write to pat@example.com\n")
    job = run_import(workspace, "id,text\nt-1,Call +44 20 7946 0018\n")
    client.post("/w/shop/privacy/", {"masks_emails": "on", "masks_phone_numbers": "on"})
    assert "Call [phone number]" in client.post("/w/shop/privacy/clean/", {"masks": "on"}).text
    assert not workspace.cleanups.exists()
    client.post("/w/shop/privacy/clean/", {"masks": "True", "confirmed": "1"})
    workspace.refresh_from_db()
    cleanup.run(workspace.cleanups.get())
    assert "changed 1 of 1 record" in client.get("/w/shop/privacy/").text
    undone(job)
    assert stored(workspace, "text") == ["Write to [e-mail address]"]


def test_no_label_has_a_personal_detail():
    text = f"Write to pat.quokka@example.com or [e-mail address] about it. {TEXT}"
    words = {word for clause in phrases._clauses(text) for word in clause}
    assert "Write" in words
    assert not {"pat", "quokka", "address"} & words


def test_a_hosted_model_is_sent_no_personal_detail(workspace, admin_api, provide):
    service = provide()
    admin_api.patch("/api/v1/privacy/", {"masks_payment_details": False})
    workspace.refresh_from_db()
    add(workspace, TEXT, "The parcel took nine days")
    url = deploy(admin_api, "openai:text-embedding-3-small")
    admin_api.post(f"{url}activate/", {"force": True})
    search(workspace, "who is pat@example.com")
    sent = " ".join(service.inputs)
    assert "[e-mail address]" in service.inputs[-1]
    assert not [detail for detail in ["4111", "3704", "pat@", "7946"] if detail in sent]
    assert stored(workspace, "text")[0] == TEXT


@pytest.mark.parametrize("header", ["id,text", "n,text"])
def test_an_erased_record_returns_only_if_an_admin_allows_it(workspace, api, admin_api, header):
    content = f"{header}\n1,The zip broke\n2,Late again\n"
    run_import(workspace, content)
    export = api.get("/api/v1/export/").getvalue()
    api.delete(f"/api/v1/feedback/{workspace.feedback.earliest('id').pk}/")
    for again in [content, export]:
        job = run_import(workspace, again, "next.csv")
        assert (counts(job), job.deleted_before) == ({"unchanged": 1, "skipped": 1}, 1)

    for client, status in [(api, 403), (admin_api, 202)]:
        sent = {"file": SimpleUploadedFile("a.csv", content.encode()), "restore_deleted": True}
        assert client.post("/api/v1/imports/", sent, "multipart").status_code == status
    run_jobs()
    assert stored(workspace, "text") == ["Late again", "The zip broke"]


def test_neither_an_undone_import_nor_another_files_numbers_keep_rows_out(workspace):
    content = "id,text\n1,The zip broke\n2,Late again\n"
    undone(run_import(workspace, content))
    assert run_import(workspace, content).created == 2
    erasure.erase(workspace, stored(workspace, "id"))
    assert run_import(workspace, "id,text\n1,Cold soup\n2,Rude staff\n", "other.csv").created == 2
    assert run_import(workspace, content).created == 0


def test_erasing_a_customer_wipes_their_rejected_rows_alone(workspace, log_in):
    rows = "Mine,2026-01-01,4711,1\nMine too,never,4711,2\nTheirs,never,5,4711\n"
    run_import(workspace, f"text,date,account,order\n{rows}", roles=[("date", "date")])
    client, url = log_in("editor"), "/w/shop/bulk/?field=account&value=4711"
    form = {"action": "delete", "everything": "on"}
    client.post(url, form | {"confirmed": client.post(url, form).context["shown"]})
    assert not workspace.feedback.exists()
    assert [row.cells.get("text") for row in Rejection.objects.order_by("id")] == [None, "Theirs"]


@pytest.mark.parametrize("query", ["", "&q=parcel"])
def test_deleting_all_deletes_the_folded_near_duplicates_too(encoder, workspace, log_in, query):
    add(workspace, *["The parcel was late"] * 3)
    client, url = log_in("editor"), f"/w/shop/bulk/?collapse=true{query}"
    page = client.post(url, form := {"action": "delete", "everything": "on"})
    assert "Delete 3 records" in page.text
    client.post(url, form | {"confirmed": page.context["shown"]})
    assert not workspace.feedback.exists()


def test_feedback_is_kept_only_as_long_as_the_workspace_says(workspace, log_in):
    old, client = timezone.now() - timedelta(days=40), log_in("admin")
    store(workspace, {"text": "Old", "submitted_at": old}, "Stored long ago", "New")
    workspace.feedback.filter(text="Stored long ago").update(created_at=old)
    assert "Delete 2 records now?" in client.post("/w/shop/privacy/", {"keep_days": 30}).text
    erasure.erase_expired(workspace.pk)
    assert workspace.feedback.count() == 3
    client.post("/w/shop/privacy/", {"keep_days": 30, "confirmed": "1"})
    erasure.erase_expired(workspace.pk)
    workspace.refresh_from_db()
    assert run_import(workspace, f"text,date\nOlder,{old:%Y-%m-%d}\n").too_old == 1
    assert stored(workspace, "text") == ["New"]


def test_an_import_from_before_quotes_were_folded_can_be_undone_after_a_cleanup(workspace):
    run_import(workspace, "id,text,handle\nt-1,First,pat\n")
    job = run_import(workspace, content := "id,text,handle\nt-1,Second,pat\n")
    workspace.feedback.update(text=MAIL)
    job.changes.update(after={"text": MAIL})
    call_command("clean_feedback", "--workspace=shop", "--quotes", "--field=handle", verbosity=0)
    undone(job)
    assert stored(workspace, "text", "quoted_text") == [("First", "")]
    run_import(workspace, content)
    assert stored(workspace, "metadata") == [{}]


def test_a_card_is_masked_in_any_field_but_a_long_id_is_not(workspace):
    number = int(CARD.replace(" ", ""))
    fields = {"card_number": number, "order_id": number, "conversationId": str(number)}
    store(workspace, {"text": "a", "category": CARD, "metadata": fields})
    expected = fields | {"card_number": "[card number]"}
    assert stored(workspace, "category", "metadata") == [("[card number]", expected)]


def test_an_upload_outlasts_an_edit_or_deletion_of_other_words(
    workspace, api, monkeypatch, django_capture_on_commit_callbacks
):
    [record] = store(workspace, "The quokka and the wombat were late")
    small, large = (
        uploads.receive(workspace, "a.csv", [b"text\nThe parcel was late\n" * n], Choices())
        for n in [1, 9]
    )
    monkeypatch.setattr(traces, "SMALL_BYTES", 100)
    for method, kept in [(api.patch, [True, True]), (api.delete, [True, False])]:
        with django_capture_on_commit_callbacks(execute=True):
            method(f"/api/v1/feedback/{record.pk}/", {"text": "The wombat was late"})
        assert [uploads.is_kept(small), uploads.is_kept(large)] == kept
