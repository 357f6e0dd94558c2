import numpy as np
import pytest
from django.db import transaction

from search.embed import backlog, runner
from search.encoders import hub
from search.encoders.local import LocalEncoder
from search.encoders.spec import ModelError
from search.index import words
from search.models import Embedding, Pending
from search.query.options import Mode
from search.registry import deployments, encoder_cache
from tests.helpers import E5, FILLER, FIVE, LONG, add, embed, make_workspace, search, store, texts


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches a model as a passage."""
    seen, passages = [], LocalEncoder.passages
    monkeypatch.setattr(
        LocalEncoder, "passages", lambda self, t: seen.extend(t) or passages(self, t)
    )
    return seen


def status(workspace):
    return backlog.status(workspace, deployments.active(workspace))


def test_ingest_does_not_wait_for_the_model(api, encoded):
    api.post("/api/v1/feedback/", {"text": "late"}, format="json")
    expected = {"total": 1, "failed": 0, "model": "sentence-transformers/all-MiniLM-L6-v2"}
    assert api.get("/api/v1/status/").json() == expected | {"embedded": 0, "pending": 1}
    assert not encoded
    embed()
    assert api.get("/api/v1/status/").json() == expected | {"embedded": 1, "pending": 0}


def test_identical_text_is_encoded_once(workspace, encoded):
    add(workspace, "good", "good", LONG)
    *_, copy = add(workspace, "good", LONG)
    assert encoded == ["good", FILLER.strip(), LONG.replace(FILLER, "")]
    assert status(workspace).embedded == 5
    assert copy in [result.record for result in search(workspace, "blender on fire").results]


def test_another_model_encodes_the_same_text_again_with_its_prefixes(
    workspace, five, settings, monkeypatch, api_as
):
    settings.FIRST_MODEL, other = E5, make_workspace("other")
    encoder_cache.encoder(deployments.default_version())
    seen, ids = [], LocalEncoder._ids

    def record_input(self, batch, prefix):
        seen.extend(prefix + text for text in batch)
        return ids(self, batch, prefix)

    monkeypatch.setattr(LocalEncoder, "_ids", record_input)
    [record] = add(other, FIVE[0])
    search(other, "late again")
    api_as(of=other).get(f"/api/v1/feedback/{record.pk}/similar/")
    assert {f"passage: {FIVE[0]}", "query: late again", f"query: {FIVE[0]}"} <= set(seen)
    assert all(text.startswith(("query: ", "passage: ")) for text in seen)


@pytest.mark.parametrize("entry_point", ["patch", "post", "admin"])
def test_an_old_vector_never_ranks_new_text(entry_point, workspace, five, api, admin_client):
    [record] = add(workspace, {"text": "The zip broke", "external_id": "1"})
    assert texts(search(workspace, "broken zipper"))[0] == "The zip broke"
    edit = {"text": "Soup arrived cold", "external_id": "1"}
    if entry_point == "patch":
        api.patch(f"/api/v1/feedback/{record.pk}/", edit, format="json")
    elif entry_point == "post":
        api.post("/api/v1/feedback/", edit, format="json")
    else:
        admin_client.post(f"/admin/feedback/feedback/{record.pk}/change/", edit)

    before = search(workspace, "broken zipper")
    assert before.pending == 1
    assert set(texts(before)) <= set(FIVE)
    embed()
    assert texts(search(workspace, "lukewarm food"))[0] == "Soup arrived cold"
    assert not search(workspace, "zip", mode=Mode.KEYWORD).results


def test_other_edits_keep_the_vector(five, api):
    api.patch(f"/api/v1/feedback/{five[0].pk}/", {"category": "Delivery"}, format="json")
    assert not Pending.objects.exists()


def test_changes_while_a_batch_is_in_flight_win(workspace, encoder, monkeypatch):
    edited, deleted = store(workspace, "Text A", "Text C")
    passages = LocalEncoder.passages

    def change_meanwhile(self, batch):
        if "Text A" in batch:
            edited.text = "Something else: B"
            edited.save()
            deleted.delete()
        return passages(self, batch)

    monkeypatch.setattr(LocalEncoder, "passages", change_meanwhile)
    embed()
    stored = np.frombuffer(Embedding.objects.get().vector, "<f4")
    assert stored @ encoder.query("Something else: B") > 0.999


def test_a_rolled_back_record_is_never_queued(workspace, five):
    with transaction.atomic():
        store(workspace, "never mind")
        transaction.set_rollback(True)
    assert not runner.due()


def test_a_delete_leaves_every_index(workspace, five, api):
    assert search(workspace, "parcel").results
    api.delete(f"/api/v1/feedback/{five[0].pk}/")
    assert not len(words.containing(workspace.pk, ["parcel"]))
    assert Embedding.objects.count() == search(workspace, "parcel", min_similarity=-1).count == 4


def test_bad_texts_fail_alone_with_their_reasons(workspace, api, log_in, monkeypatch):
    passages = LocalEncoder.passages
    monkeypatch.setattr(
        LocalEncoder, "passages", lambda s, t: 1 / 0 if "bad" in t else passages(s, t)
    )
    blank, bad, *_ = add(workspace, "\u200b", "bad", *FIVE)
    assert (status(workspace).embedded, status(workspace).failed) == (5, 2)
    failures = api.get("/api/v1/status/failures/").json()["results"]
    assert {failure["record"]["id"]: failure["error"] for failure in failures} == {
        blank.pk: "The text has no characters that the model can read.",
        bad.pk: "The model failed on this text (ZeroDivisionError).",
    }
    client = log_in("viewer")
    assert "2 records cannot be searched" in client.get("/w/shop/search/").text
    for url in ["/w/shop/failures/", blank.get_absolute_url()]:
        assert "no characters" in client.get(url).text

    bad.text = "mended"
    bad.save()
    embed()
    assert status(workspace).failed == 1


def test_a_broken_model_blames_no_record(workspace, monkeypatch):
    monkeypatch.setattr(LocalEncoder, "passages", lambda self, batch: 1 / 0)
    add(workspace, *FIVE)
    assert (status(workspace).pending, status(workspace).failed) == (5, 0)


def test_without_a_model_records_are_kept_and_found_by_their_words(workspace, log_in, monkeypatch):
    def offline(name):
        raise ModelError("Could not be downloaded.")

    with monkeypatch.context() as patch:
        patch.setattr(hub, "snapshot", offline)
        add(workspace, *FIVE)
    answer = search(workspace, "parcel")
    assert (texts(answer), answer.results[0].similarity) == ([FIVE[0]], None)
    assert "words only" in answer.notice
    assert "Could not be downloaded." in log_in("viewer").get("/w/shop/search/").text

    encoder_cache._failures.clear()
    embed()
    assert status(workspace).embedded == 5


def test_new_feedback_goes_ahead_of_a_backfill(workspace, encoded, monkeypatch):
    monkeypatch.setattr(LocalEncoder, "batch_records", 1)
    store(workspace, "old one", "old two")
    deployments.ensure(workspace)
    add(workspace, "new")
    assert encoded == ["new", "old one", "old two"]


def test_the_admin_shows_state_and_embeds_again(workspace, five, log_in, encoded):
    client, url = log_in("admin"), "/admin/feedback/feedback/"
    client.post(url, {"action": "embed_again", "_selected_action": five[0].pk})
    assert client.get(url).text.count(">Embedded<") == 4
    assert list(client.get(url, {"state": "waiting"}).context["cl"].result_list) == five[:1]
    assert list(client.get(url, {"q": 'shirt" wash'}).context["cl"].result_list) == five[4:]
    assert texts(search(workspace, "slow delivery"))[0] == FIVE[0]
    embed()
    assert encoded == FIVE[:1]
    assert Embedding.objects.count() == 5
    assert "5 embedded" in client.get("/admin/search/deployment/").text
    assert "all-MiniLM-L6-v2" in client.get("/admin/search/modelversion/").text


def test_deleting_a_workspace_takes_all_that_is_in_it(workspace, five, admin_client):
    admin_client.post(f"/admin/workspaces/workspace/{workspace.pk}/delete/", {"post": "yes"})
    assert not Embedding.objects.exists()
    assert not len(words.containing(workspace.pk, ["parcel"]))
