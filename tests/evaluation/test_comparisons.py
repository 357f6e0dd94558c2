import io
import json

import pytest
from django.core.management import CommandError, call_command

from evaluation import comparisons, set_files
from evaluation.models import Comparison
from search.encoders.local import LocalEncoder
from search.query import keywords
from search.registry import deployments
from tests import checkpoints
from tests.helpers import (
    E5,
    FIVE,
    add,
    deploy,
    make_workspace,
    run_jobs,
    search,
)
from tests.provider import Refusal


@pytest.fixture
def noise(reviews, admin_api, settings, tmp_path):
    """A ready model that knows nothing."""
    settings.MODEL_FOLDERS = tmp_path
    return deploy(admin_api, checkpoints.bert(tmp_path / "noise"))


def compare(api, **options):
    response = api.post("/api/v1/comparisons/", options)
    assert response.status_code == 202, response.text
    run_jobs(Comparison)
    return api.get(f"/api/v1/comparisons/{response.json()['id']}/").json()


def test_the_report_is_what_searching_by_hand_would_show(reviews, noise, admin_api, log_in):
    job = compare(admin_api, k=5)
    good, bad = job["report"]["models"]
    assert (job["state"], job["done"], bad["verdict"]) == ("done", job["total"], "worse")
    categories = [row["name"] for row in job["report"]["by_category"]]
    for mode, measured in good["modes"].items():
        found = {c: search(reviews, c.lower(), mode=mode, top_k=5).results for c in categories}
        right = sum(result.record.category == c for c in found for result in found[c])
        assert measured["precision"]["mean"] == pytest.approx(right / 5 / len(categories))
        assert measured["precision"]["low"] < measured["precision"]["mean"]
    assert good["distances"]["dot"] != good["distances"]["cosine"]
    weakest = [min(row["scores"]) for row in job["report"]["by_category"]]
    assert weakest == sorted(weakest)
    assert (bad["vector_bytes"] * 12, good["embedding_cost"]) == (
        pytest.approx(good["vector_bytes"], rel=0.1),
        0,
    )

    page = log_in("admin").get(f"/w/shop/comparisons/{job['id']}/").text
    assert "noise is worse than all-MiniLM-L6-v2" in page
    assert f"/feedback/{bad['failures'][0]['neighbours'][0]['id']}/" in page


def test_a_worse_model_needs_an_override_and_a_rollback_does_not(reviews, noise, admin_api, log_in):
    first = deployments.active(reviews)
    compare(admin_api)
    for _ in range(2):
        refusal = admin_api.post(f"{noise}activate/")
        assert (refusal.status_code, "measurably worse" in refusal.text) == (409, True)
        assert admin_api.post(f"{noise}activate/", {"force": True}).status_code == 200
        assert admin_api.post(f"/api/v1/deployments/{first.pk}/activate/").status_code == 200

    client, url = log_in("admin"), noise.replace("/api/v1/deployments", "/w/shop/models")
    assert "Switch anyway" in client.post(url, {"step": "activate"}).text
    assert deployments.active(reviews) == first
    client.post(url, {"step": "activate", "force": "1"})
    assert deployments.active(reviews) != first


@pytest.mark.parametrize(("pause", "words"), [(1, "measurably worse"), (900, "not be compared")])
def test_a_rate_limit_does_not_let_a_worse_model_through(
    reviews, noise, admin_api, provide, pause, words
):
    service = provide()
    admin_api.post(f"{deploy(admin_api, 'openai:x')}activate/")
    some = reviews.feedback.order_by("id")[:60]
    rows = "".join(f"{' '.join(keywords.terms(r.text)[::-1])},{r.pk}\n" for r in some)
    set_files.read(reviews, "a.csv", [f"query,record_ids\n{rows}".encode()])
    service.faults = [Refusal(429, retry_after=pause)]
    refusal = admin_api.post(f"{noise}activate/")
    assert (refusal.status_code, words in refusal.text) == (409, True)


def test_a_model_that_is_not_measurably_worse_is_let_through(reviews, admin_api):
    same = deploy(admin_api, "all-MiniLM-L6-v2", query_prefix=" ")
    assert compare(admin_api)["report"]["models"][1]["verdict"] == "unclear"
    assert admin_api.post(f"{same}activate/").status_code == 200


def test_searches_that_should_find_nothing_count(workspace, five, admin_api):
    content = f"query,ids\nslow delivery,{five[0].pk}\norbit of neptune,\napp crash,\n"
    uploaded = set_files.read(workspace, "a.csv", [content.encode()])
    [model] = compare(admin_api, evaluation_set=uploaded.pk)["report"]["models"]
    assert model["score"]["mean"] == pytest.approx(2 / 3)
    assert model["modes"]["hybrid"]["rightly_empty"]["mean"] == 0.5
    [failure] = model["failures"]
    assert (failure["query"], failure["neighbours"][0]["id"]) == ("app crash", five[2].pk)


def test_the_proposed_threshold_is_applied_with_one_click(reviews, admin_api, log_in):
    job, client = compare(admin_api), log_in("admin")
    [model] = job["report"]["models"]
    proposed, url = model["curve"]["best"]["threshold"], f"/w/shop/models/{model['deployment']}/"
    assert f"Use {proposed:.3f}" in client.get(f"/w/shop/comparisons/{job['id']}/").text
    automatic = search(reviews, "delivery").min_similarity
    client.post(url, {"step": "threshold", "threshold": f"{proposed:.3f}"})
    assert search(reviews, "delivery").min_similarity == proposed
    assert search(reviews, "delivery", strictness="strict").min_similarity > proposed
    client.post(url, {"step": "threshold"})
    assert search(reviews, "delivery").min_similarity == automatic


def test_evaluation_uses_the_query_prefix(reviews, admin_api, monkeypatch):
    deploy(admin_api, E5)
    seen, ids = set(), LocalEncoder._ids

    def record_input(self, batch, prefix):
        seen.add((self.spec.name, prefix))
        return ids(self, batch, prefix)

    monkeypatch.setattr(LocalEncoder, "_ids", record_input)
    compare(admin_api)
    assert {prefix for name, prefix in seen if name == E5} == {"query: "}


def test_a_report_keeps_no_text_of_an_erased_record(reviews, admin_api, log_in):
    job = compare(admin_api, evaluation_set="category_examples")
    example = reviews.feedback.get(pk=job["report"]["models"][0]["failures"][0]["example"])
    assert job["report"]["by_language"][0]["name"] == "en"
    assert json.dumps(example.text) not in json.dumps(job)
    client, url = log_in("admin"), f"/w/shop/comparisons/{job['id']}/"
    assert "Inspect" in client.get(url).text
    reviews.feedback.all().delete()
    assert "Inspect" not in client.get(url).text


def test_a_hosted_model_shows_its_cost_and_an_outage_fails_plainly(reviews, admin_api, provide):
    service = provide()
    deploy(admin_api, "openai:text-embedding-3-large")
    hosted = compare(admin_api)["report"]["models"][1]
    assert hosted["embedding_cost"] == pytest.approx(hosted["embedding_tokens"] * 0.13 / 1e6)
    assert hosted["cost_of_1000_searches"] > 0
    service.lasting_fault = Refusal(401)
    job = compare(admin_api)
    assert (job["state"], "does not accept the key" in job["error"]) == ("failed", True)


def test_a_comparison_can_be_cancelled_and_restarts_after_a_crash(reviews, admin_api):
    for _ in range(2):
        admin_api.post("/api/v1/comparisons/", {})
    cancelled, crashed = Comparison.objects.order_by("id")
    comparisons.run(
        cancelled, lambda: admin_api.post(f"/api/v1/comparisons/{cancelled.pk}/cancel/")
    )
    Comparison.objects.filter(pk=crashed.pk).update(state="running", done=7)
    run_jobs(Comparison)
    cancelled, crashed = Comparison.objects.order_by("id")
    assert (cancelled.state, cancelled.report, crashed.state) == ("cancelled", None, "done")


def test_nothing_of_another_workspace_is_compared(workspace, five, admin_api, api_as):
    add(other := make_workspace("other"), *FIVE)
    theirs = set_files.read(other, "a.csv", [b"query,ids\nmoon,\n"])
    ours = set_files.read(workspace, "a.csv", [b"query,ids\nmoon,\n"])
    for body in [
        {},
        {"evaluation_set": theirs.pk},
        {"evaluation_set": ours.pk, "deployments": [deployments.active(other).pk]},
        {"evaluation_set": ours.pk, "k": 0},
    ]:
        assert admin_api.post("/api/v1/comparisons/", body).status_code == 400
    job = compare(admin_api, evaluation_set=ours.pk)
    assert api_as("admin", other).get(f"/api/v1/comparisons/{job['id']}/").status_code == 404


def test_the_whole_loop_from_the_command_line(reviews, tmp_path):
    def models(*arguments):
        call_command(
            "models", *arguments, "--workspace=shop", stdout=(output := io.StringIO()), verbosity=0
        )
        return output.getvalue()

    folder = str(checkpoints.bert(tmp_path / "noise", licence=""))
    assert E5 in models("catalogue")
    assert "Records to embed: 325" in models("add", folder, "--dry-run")
    with pytest.raises(CommandError, match="--accept-licence"):
        models("add", folder)
    assert "Being prepared" in models("add", folder, "--accept-licence", "--no-embed")
    assert "Paused" in models("pause", "noise")
    assert "Ready" in models("resume", "noise")
    assert "noise is worse than all-MiniLM-L6-v2" in models("compare")
    with pytest.raises(CommandError, match="--force"):
        models("activate", "noise")
    models("activate", "noise", "--force")
    assert search(reviews, "x").model == folder
    models("rollback")
    models("threshold", "all-MiniLM-L6-v2", "0.5")
    assert search(reviews, "x").min_similarity == 0.5
    assert "noise" not in models("remove", "noise")
    assert reviews.feedback.first().embeddings.filter(part=0).count() == 1
