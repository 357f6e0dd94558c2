import pytest
from django.db import IntegrityError

from search import tasks
from search.embed import embedder, runner
from search.encoders.local import LocalEncoder
from search.models import Deployment, Embedding
from search.registry import deployments, lifecycle
from tests.helpers import (
    E5,
    FIVE,
    add,
    deploy,
    embed,
    make_workspace,
    search,
    store,
    texts,
    work,
)

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def encoded(monkeypatch):
    seen, passages = [], LocalEncoder.passages

    def record_input(self, batch):
        seen.extend((self.spec.name, text) for text in batch)
        return passages(self, batch)

    monkeypatch.setattr(LocalEncoder, "passages", record_input)
    return seen


@pytest.fixture
def first(workspace, five):
    return f"/api/v1/deployments/{deployments.active(workspace).pk}/"


def edit(record, text):
    record.text = text
    record.save()


def test_a_backfill_shows_progress_pauses_and_resumes(workspace, five, admin_api, monkeypatch):
    started = admin_api.post("/api/v1/deployments/", {"model": E5}).json()
    assert started.items() >= {"model": E5, "state": "building", "pending": 5}.items()
    url = f"/api/v1/deployments/{started['id']}/"
    monkeypatch.setattr(LocalEncoder, "batch_records", 2)
    runner.step_if_due(runner.due().exclude(state="active").get().pk)
    status = admin_api.get(url).json()
    assert (status["embedded"], status["pending"], type(status["seconds_left"])) == (2, 3, int)
    refusal = admin_api.post(f"{url}activate/", {"force": True})
    assert (refusal.status_code, "Records left: 3" in refusal.text) == (409, True)

    admin_api.post(f"{url}pause/")
    add(workspace, "new")
    assert admin_api.get(url).json()["pending"] == 4
    admin_api.post(f"{url}resume/")
    embed()
    assert admin_api.get(url).json().items() >= {"state": "ready", "pending": 0}.items()
    assert search(workspace, "slow delivery").model == MINILM


def test_new_and_edited_feedback_goes_to_both_models(workspace, five, admin_api, encoded):
    deploy(admin_api, E5)
    encoded.clear()
    edit(five[0], "edited")
    add(workspace, "new")
    assert sorted(encoded) == [(m, text) for m in [E5, MINILM] for text in ["edited", "new"]]


def test_a_switch_takes_along_a_record_that_only_the_old_model_had(workspace, five, admin_api):
    url = deploy(admin_api, E5)
    store(workspace, "The kettle leaks")
    runner.step_if_due(runner.due().get(state="active").pk)
    assert admin_api.post(f"{url}activate/").json()["state"] == "active"
    answer = search(workspace, "leaking kettle")
    assert (answer.model, texts(answer)[0]) == (E5, "The kettle leaks")


def test_a_rollback_embeds_only_what_changed(workspace, five, first, admin_api, encoded):
    admin_api.post(f"{deploy(admin_api, E5)}activate/")
    edit(five[0], "The kettle leaks")
    five[1].delete()
    add(workspace, "new")
    assert admin_api.get(first).json().items() >= {"state": "retired", "pending": 2}.items()
    encoded.clear()
    assert admin_api.post(f"{first}activate/").status_code == 200
    assert sorted(encoded) == [(MINILM, "The kettle leaks"), (MINILM, "new")]
    everything = search(workspace, "x", mode="semantic", min_similarity=-1)
    assert sorted(texts(everything)) == sorted(["The kettle leaks", "new", *FIVE[2:]])


def test_a_rollback_that_is_far_behind_is_left_to_the_worker(
    workspace, first, admin_api, monkeypatch
):
    admin_api.post(f"{deploy(admin_api, E5)}activate/")
    add(workspace, "one", "two")
    monkeypatch.setattr(lifecycle, "CATCH_UP_LIMIT", 1)
    assert admin_api.post(f"{first}activate/").status_code == 409
    embed()
    assert admin_api.post(f"{first}activate/").status_code == 200


def test_a_batch_in_flight_across_a_switch_and_an_edit_is_void(
    workspace, first, admin_api, monkeypatch
):
    url, old = deploy(admin_api, E5), deployments.active(workspace)
    [record], encode = store(workspace, "before"), embedder._encode

    def meanwhile(encoder, batch):
        monkeypatch.undo()
        admin_api.post(f"{url}activate/")
        edit(record, "after")
        return encode(encoder, batch)

    monkeypatch.setattr(embedder, "_encode", meanwhile)
    embedder.embed_batch(old)
    admin_api.post(f"{first}activate/")
    assert search(workspace, "after").results[0].similarity == pytest.approx(1, abs=0.002)


def test_removing_deletes_the_vectors_of_this_workspace_only(workspace, first, admin_api):
    add(other := make_workspace("other"), "stays")
    assert admin_api.delete(first).status_code == 409
    assert admin_api.post(f"{first}pause/").status_code == 409
    admin_api.post(f"{deploy(admin_api, E5)}activate/")
    assert admin_api.delete(first).status_code == 204
    work(tasks.tidy)
    assert [e.workspace for e in Embedding.objects.filter(version__name=MINILM)] == [other]
    assert texts(search(workspace, FIVE[0]))[0] == FIVE[0]
    assert admin_api.get(deploy(admin_api, MINILM)).json()["embedded"] == 5


def test_an_empty_workspace_can_choose_its_first_model(workspace, admin_api):
    admin_api.post(f"{deploy(admin_api, E5)}activate/")
    add(workspace, *FIVE)
    assert (search(workspace, "x").model, workspace.deployments.count()) == (E5, 1)


def test_two_models_cannot_both_be_active(five, admin_api):
    deploy(admin_api, E5)
    with pytest.raises(IntegrityError):
        Deployment.objects.update(state="active")


def test_only_its_own_admin_changes_a_workspaces_models(first, api_as):
    editor, stranger = api_as("editor"), api_as("admin", make_workspace("other"))
    assert editor.get(first).status_code == 200
    assert editor.post("/api/v1/deployments/", {"model": E5}).status_code == 403
    for client, status in [(editor, 403), (stranger, 404)]:
        calls = [client.post(f"{first}{step}/") for step in ["activate", "pause", "resume"]]
        calls += [client.delete(first), client.patch(first, {"threshold": 1})]
        assert {call.status_code for call in calls} == {status}


def test_the_admin_switches_too(workspace, five, admin_api, log_in):
    deploy(admin_api, E5)
    client, chosen = log_in("admin"), workspace.deployments.latest("id").pk
    client.post("/admin/search/deployment/", {"action": "activate", "_selected_action": chosen})
    assert search(workspace, "x").model == E5
    assert "/w/shop/models/add/" in client.get("/admin/search/deployment/add/").text
    url = f"/admin/search/deployment/{chosen}/change/"
    assert "/w/shop/models/" in client.get(url).text
    assert client.post(url, {"_saveasnew": 1}).status_code == 403
