"""Every report says what it left out."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from evaluation import cases, comparisons, off_topic, omissions, set_files
from evaluation.models import Comparison, EvaluationSet, TrainedOn
from modeladmin import activation
from search.models import Pending
from search.registry import deployments
from tests.helpers import E5, FIVE, add, deploy, run_jobs, search, store


def compare(api, **options):
    pk = api.post("/api/v1/comparisons/", options).json()["id"]
    run_jobs(Comparison)
    return api.get(f"/api/v1/comparisons/{pk}/").json()


def summary(left_out):
    return {(each["subject"], each["reason"]): (each["count"], each["names"]) for each in left_out}


def models(*arguments):
    output = io.StringIO()
    call_command("models", *arguments, "--workspace=shop", stdout=output, verbosity=0)
    return output.getvalue()


def upload(workspace, rows):
    content = "query,record_ids\n" + "".join(f"{query},{ids}\n" for query, ids in rows)
    return set_files.read(workspace, "a.csv", [content.encode()])


def test_a_file_that_shrinks_says_why_everywhere(workspace, five, admin_api, log_in):
    parcel, charge, crash, staff, shirt = (record.pk for record in five)
    content = (
        f"no,query,record_ids\n1,slow delivery,{parcel} {shirt}\n2,slow  delivery,{parcel}\n3,,\n"
        f"4,double charge,{charge}\n5,<b>shrunk</b>,{shirt}\n6,app crash,{crash}\n7,kind,{staff}\n"
    )
    file = SimpleUploadedFile("a.csv", content.encode())
    stored = admin_api.post("/api/v1/evaluation-sets/", {"file": file}, format="multipart").json()
    five[4].delete()
    TrainedOn.objects.create(
        version=deployments.active(workspace).version,
        text_hashes=[five[3].text_hash],
        queries=[cases.text_key("App crash!")],
    )
    job = compare(admin_api, evaluation_set=stored["id"])

    rows = {("rows", "repeated"): (1, ["slow delivery"]), ("rows", "empty"): (1, [])}
    assert job["report"]["queries"] == 2
    assert summary(job["report"]["left_out"]) == rows | {
        ("searches", "answers_deleted"): (1, ["<b>shrunk</b>"]),
        ("searches", "trained_on"): (1, ["app crash"]),
        ("searches", "answers_trained_on"): (1, ["kind"]),
        ("records", "deleted"): (1, []),
        ("records", "trained_on"): (1, [str(staff)]),
    }
    assert summary(stored["left_out"]) == rows
    page = log_in("admin").get(f"/w/shop/comparisons/{job['id']}/").text
    assert "&lt;b&gt;shrunk" in page
    for shown in [page, models("compare", f"--evaluation-set={stored['id']}")]:
        assert "rests on only 2 searches" in shown
        assert all(each["message"] in shown for each in job["report"]["left_out"])


def test_models_and_records_that_were_not_measured_are_named(workspace, five, admin_api, log_in):
    admin_api.post("/api/v1/deployments/", {"model": E5})
    waiting, failed = store(workspace, "not embedded", "cannot be embedded")
    Pending.objects.filter(feedback=failed).update(error="Too odd.")
    uploaded = upload(workspace, [("slow delivery", five[0].pk)])
    client = log_in("admin")
    url = client.post("/w/shop/comparisons/", {"evaluation_set": uploaded.pk}).url
    run_jobs(Comparison)
    page = client.get(url)
    assert "Only all-MiniLM-L6-v2 was measured" in page.text
    assert "e5-small-v2 was still being prepared" in page.text
    assert summary(page.context["left_out"]) == {
        ("models", "not_ready"): (1, []),
        ("records", "not_embedded"): (1, [str(waiting.pk)]),
        ("records", "embedding_failed"): (1, [str(failed.pk)]),
    }


def test_categories_and_samples_are_accounted_for_by_id_alone(workspace, monkeypatch):
    sizes = {"A": 7, "B": 6, "C": 5, "zanzibar": 1, "": 2}
    store(
        workspace,
        *({"text": f"{c} {n // 2}", "category": c} for c in sizes for n in range(sizes[c])),
    )
    monkeypatch.setattr(cases, "MOST_CATEGORIES", 2)
    monkeypatch.setattr(cases, "EXAMPLES", 10)
    searches, left_out = cases.select(EvaluationSet.of_kind(workspace, cases.Kind.EXAMPLES), [])
    stored = left_out.as_json()
    found = summary(omissions.with_names(workspace, stored))
    assert found["categories", "too_small"] == (1, ["zanzibar"])
    assert found["categories", "over_limit"] == (1, ["C"])
    assert (found["records", "no_category"][0], found["records", "sampled"][0]) == (2, 3)
    assert len(searches) + found["records", "repeated"][0] == 10
    assert "zanzibar" not in json.dumps(stored)
    workspace.feedback.filter(category="zanzibar").delete()
    assert "zanzibar" not in " ".join(omissions.in_words(workspace, stored))


@pytest.fixture
def categorised(workspace):
    records = [
        {"text": f"{text}, order {n}", "category": name}
        for name, text in [("Delivery", FIVE[0]), ("Bad experience", FIVE[1])]
        for n in range(5)
    ]
    return add(workspace, *records, *FIVE[2:])


def test_a_proposed_threshold_shows_what_it_does_to_off_topic_searches(
    workspace, categorised, admin_api, log_in
):
    # The right answers are far from this search, so the best F1 needs a very low threshold.
    uploaded = upload(workspace, [("weather", " ".join(str(each.pk) for each in categorised[:10]))])
    job = compare(admin_api, evaluation_set=uploaded.pk)
    curve, active = job["report"]["models"][0]["curve"], deployments.active(workspace)
    measured = curve["off_topic"]
    assert active.fixed_threshold is None

    def matches():
        return {text: search(workspace, text).count for text in off_topic.QUERIES}

    before = matches()
    active.change(fixed_threshold=curve["best"]["threshold"])
    after = matches()
    assert measured["automatic"] == sum(map(bool, before.values()))
    assert measured["best"] == sum(map(bool, after.values())) > measured["automatic"]
    example = measured["examples"][0]
    assert (example["automatic"], example["best"]) == (
        before[example["text"]],
        after[example["text"]],
    )
    sentence = f"{measured['best']} of {len(before)} off-topic searches find something"
    assert sentence in log_in("admin").get(f"/w/shop/comparisons/{job['id']}/").text
    assert sentence in models("compare", f"--evaluation-set={uploaded.pk}")


def test_a_report_of_an_earlier_release_still_opens(workspace, categorised, admin_api, log_in):
    job = comparisons.start(EvaluationSet.of_kind(workspace, cases.Kind.NAMES), [], 10)
    comparisons.run(job)
    del job.report["left_out"], job.report["models"][0]["curve"]["off_topic"]
    job.save()
    page = log_in("admin").get(job.get_absolute_url()).text
    assert "did not record what it left out" in page
    assert "did not try the threshold on off-topic searches" in page
    assert admin_api.get(f"/api/v1/comparisons/{job.pk}/").json()["report"]["left_out"] is None


def test_a_switch_says_what_it_tested_and_what_it_did_not(workspace, five, admin_api, monkeypatch):
    first, url = deployments.active(workspace), deploy(admin_api, E5)
    assert "no set of searches" in admin_api.post(f"{url}activate/").json()["messages"][1]
    assert "not tested, because this is a switch back" in models("activate", str(first.pk))

    upload(workspace, [(f"{record.text[:9]} {n}", record.pk) for record in five for n in "ab"])
    upload(workspace, [("slow delivery", five[0].pk)])
    monkeypatch.setattr(activation, "MOST_SEARCHES", 5)
    done, sampled, small = admin_api.post(f"{url}activate/").json()["messages"]
    assert done == "Searches now use e5-small-v2."
    assert "over 5 searches" in sampled
    assert "Left out: 5 searches: a switch is tested on at most 5" in sampled
    assert "a test needs 5 usable searches and this set has 1" in small
