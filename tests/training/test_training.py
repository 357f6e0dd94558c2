"""Every method is really trained, for a few steps. The figures come from benchmarks/training.py."""

import io
import os
import signal
import subprocess
from zipfile import ZipFile

import numpy as np
import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from evaluation import cases, marks
from evaluation.models import EvaluationSet, TrainedOn
from search import tasks
from search.models import Deployment, ModelVersion
from search.registry import encoder_cache, lifecycle
from tests.helpers import (
    FIVE,
    embed,
    make_workspace,
    run_jobs,
    search,
    store,
    texts,
    work,
)
from training import files, pair_files, pipeline, training_data
from training.models import TrainingRun

URL = "/api/v1/training-runs/"


def train(api, method, format=None, **options):
    response = api.post(URL, {"method": method, "steps": 6} | options, format=format)
    assert response.status_code == 202, response.text
    run_jobs(TrainingRun)
    embed()
    return api.get(f"{URL}{response.json()['id']}/").json()


def test_a_trained_model_is_an_ordinary_private_version(
    reviews, admin_api, api_as, log_in, tmp_path
):
    from sentence_transformers import SentenceTransformer

    base = reviews.deployments.get()
    run = train(admin_api, "categories", steps=40, leave_out=0.2)
    assert (run["state"], run["done"]) == ("done", 40), run
    assert run["report"]["tests"][0]["after"] > run["report"]["tests"][0]["before"]
    assert np.mean(run["losses"][-10:]) < np.mean(run["losses"][:10])
    assert run["report"]["tests"][-1]["name"] == "Categories left out of training"
    deployment = Deployment.objects.get(pk=run["deployment"])
    recorded = admin_api.get(f"/api/v1/deployments/{deployment.pk}/").json()["version"]["training"]
    assert (recorded["base_name"], recorded["counts"]) == (base.version.name, run["counts"])
    assert "OpenVINO" in encoder_cache.encoder(deployment.version).runtime.label
    page = log_in("admin").get(f"/w/shop/training/{run['id']}/").text
    [untrained] = [each for each in run["report"]["left_out"] if each["reason"] == "untrained"]
    assert len(untrained["names"]) == run["counts"]["groups_left_out"]
    assert run["conclusion"] in page
    assert untrained["message"] in page

    seen = set(
        reviews.feedback.filter(text_hash__in=TrainedOn.objects.get().text_hashes).values_list(
            "id", flat=True
        )
    )
    assert len(seen) >= run["counts"]["trained_on"]
    for kind in [EvaluationSet.Kind.NAMES, EvaluationSet.Kind.EXAMPLES]:
        searches, _ = cases.select(EvaluationSet.of_kind(reviews, kind), [base, deployment])
        assert len(searches) >= 10
        assert all(
            seen <= set(case.relevant.excluded) and case.example not in seen for case in searches
        )

    for each in [deployment, base]:
        assert (
            admin_api.post(f"/api/v1/deployments/{each.pk}/activate/").json()["state"] == "active"
        )
        assert any("twice" in text for text in texts(search(reviews, "charged twice")))

    ZipFile(io.BytesIO(admin_api.get(f"{URL}{run['id']}/download/").getvalue())).extractall(
        tmp_path
    )
    standard = SentenceTransformer(str(tmp_path / deployment.version.name), device="cpu")
    assert (
        standard.encode(FIVE[0]) @ encoder_cache.encoder(deployment.version).query(FIVE[0]) > 0.999
    )

    stranger, folder = (
        api_as("admin", make_workspace("other")),
        settings.MODEL_COPIES / deployment.version.revision,
    )
    for name in [deployment.version.name, str(folder)]:
        assert stranger.post("/api/v1/deployments/", {"model": name}).status_code == 400
    lifecycle.remove(deployment)
    work(tasks.tidy)
    files.tidy()
    assert (ModelVersion.objects.count(), folder.exists()) == (1, False)


def test_the_classifier_is_seeded_and_a_worse_model_needs_an_override(
    reviews, admin_api, monkeypatch
):
    first = train(admin_api, "classifier", steps=3)
    monkeypatch.setattr(pipeline.assessment, "report", lambda *_: {"verdict": "worse", "tests": []})
    second = train(admin_api, "classifier", steps=3)
    assert first["losses"] == pytest.approx(second["losses"], rel=1e-4)
    assert (len(first["losses"]), "did not help" in second["conclusion"]) == (3, True)
    refusal = admin_api.post(f"/api/v1/deployments/{second['deployment']}/activate/")
    assert (refusal.status_code, "held out" in refusal.text) == (409, True)


def test_judgments_hold_out_whole_searches(reviews, admin_api):
    assert "25 different searches" in admin_api.post(URL, {"method": "judgments"}).text
    records = list(reviews.feedback.order_by("id"))
    for right, wrong in zip(records[:30], records[100:], strict=False):
        marks.mark(right, right.text[:25], True)
        marks.mark(wrong, right.text[:25], False)
    run = train(admin_api, "judgments", steps=3)
    assert (run["state"], run["report"]["tests"][0]["searches"]) == ("done", 6), run
    assert len(cases.select(EvaluationSet.objects.get(), list(reviews.deployments.all()))[0]) == 6


def test_translations_teach_a_new_way_of_writing(reviews, admin_api):
    def upload(content):
        return {
            "file": SimpleUploadedFile("pairs.tsv", content.encode("utf-16")),
            "format": "multipart",
        }

    for content, reason in [
        ("a\tb\nOne\tEk\n", "100 different pairs"),
        ("a\nOne\n", "two columns"),
    ]:
        given = upload(content)
        assert (
            reason
            in admin_api.post(URL, {"method": "parallel", "file": given["file"]}, "multipart").text
        )
    things, states = (
        "parcel lamp sofa kettle chair table mirror towel knife clock shelf rug",
        "late broken missing cheap dirty small lovely heavy wet noisy",
    )
    made_up = iter(
        [
            "zu",
            "ka",
            "mo",
            "ri",
            "te",
            "na",
            "so",
            "vi",
            "pe",
            "lu",
            "go",
            "ba",
            "de",
            "fi",
            "ho",
            "ju",
            "ke",
            "lo",
            "mu",
            "ni",
            "po",
            "ra",
        ]
    )
    words = {word: next(made_up) for word in f"{things} {states}".split()}
    rows = [
        f"the {a} is {b}\t{words[a]} {words[b]}" for a in things.split() for b in states.split()
    ]
    base = reviews.deployments.get().pk
    run = train(admin_api, "parallel", steps=60, base=base, **upload("en\tnew\n" + "\n".join(rows)))
    assert (run["report"]["verdict"], run["counts"]["held_out"]) == ("better", 24), run
    assert TrainingRun.objects.get().pairs == []


def test_an_autoencoder_gives_narrower_vectors_that_still_search(reviews, admin_api):
    run = train(admin_api, "autoencoder", steps=20)
    assert run["report"]["neighbours_kept"] > 0.6, run
    active = admin_api.post(
        f"/api/v1/deployments/{run['deployment']}/activate/", {"force": True}
    ).json()
    assert active["version"]["dimension"] == 96
    assert any("twice" in text for text in texts(search(reviews, "duplicate charge")))


@pytest.mark.parametrize(("fate", "state"), [("cancelled", "cancelled"), ("killed", "failed")])
def test_a_run_that_is_stopped_leaves_nothing(reviews, admin_api, monkeypatch, fate, state):
    children, popen, advance = [], subprocess.Popen, TrainingRun.advance
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: children.append(popen(*a, **k)) or children[-1]
    )

    def interfere(job, **fields):
        if children and fate == "killed":
            os.kill(children[-1].pid, signal.SIGKILL)
        elif children:
            admin_api.post(f"{URL}{job.pk}/cancel/")
        advance(job, **fields)

    monkeypatch.setattr(TrainingRun, "advance", interfere)
    run = train(admin_api, "categories", steps=100_000)
    assert (run["state"], run["deployment"], children[-1].poll()) == (state, None, -signal.SIGKILL)
    assert (ModelVersion.objects.count(), files.scratch(run["id"]).exists()) == (1, False)


def test_too_little_data_is_told_how_much_is_needed(five, admin_api):
    for method, needed in [("categories", "50 different"), ("autoencoder", "200 different")]:
        response = admin_api.post(URL, {"method": method})
        assert (response.status_code, needed in response.text) == (400, True)


@hypothesis_settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from(["categories", "autoencoder"]))
@pytest.mark.slow
def test_no_text_is_on_both_sides_of_the_split(db, seed, method):
    chance, workspace = (
        np.random.default_rng(seed),
        make_workspace(f"w{TrainingRun.objects.count()}{seed}{method}"),
    )
    spellings = ["text {}", "Text {}!", " TEXT,  {}"]
    store(
        workspace,
        *(
            {"text": spellings[n % 3].format(chance.integers(400)), "category": f"c{n % 7}"}
            for n in range(600)
        ),
    )
    found = training_data.gather(
        TrainingRun(
            workspace=workspace,
            method=method,
            settings={"seed": seed, "leave_out": 0.2, "dimensions": 8},
        )
    )

    def keys(groups, others):
        return {cases.text_key(text) for text in others + [t for g in groups for t in g.texts]}

    trained, held = (
        keys(found.groups, found.texts),
        keys(found.held_groups + found.untrained_groups, found.held_texts),
    )
    assert trained
    assert held
    assert not trained & held
    copies = {r.text_hash for r in workspace.feedback.all() if cases.text_key(r.text) in trained}
    assert found.text_hashes == copies
    workspace.delete()


def test_english_is_the_known_side_in_either_column():
    content = b"hinglish,english\ndabba toota tha,The box that you sent was broken\n"
    assert pair_files.read("pairs.csv", [content])[0][1] == "dabba toota tha"
