"""A run accounts for what it does not use, and starts from the model that the page says."""

from evaluation import marks
from search.models import ModelVersion
from search.registry import deployments
from tests.helpers import store
from training import coverage, training_data
from training.models import TrainingRun


def left_out(workspace, method, **fields):
    job = TrainingRun(
        workspace=workspace, method=method, settings={"seed": 0, "leave_out": 0}, **fields
    )
    found = coverage.left_out(job, training_data.gather(job)).as_json()
    return {(each["subject"], each["reason"]): each["count"] for each in found}


def categorised(workspace):
    return store(workspace, *({"text": f"text {n}", "category": f"c{n % 2}"} for n in range(60)))


def test_records_that_categories_do_not_use(workspace, monkeypatch):
    categorised(workspace)
    store(
        workspace, "loose", {"text": "rare", "category": "x"}, {"text": "Text 0!", "category": "c0"}
    )
    assert left_out(workspace, "categories") == {
        ("records", "no_category"): 1,
        ("records", "small_category"): 1,
        ("records", "repeated"): 1,
    }
    store(workspace, *({"text": f"more {n}", "category": "c2"} for n in range(6)))
    monkeypatch.setattr(training_data, "MOST_GROUPS", 2)
    assert left_out(workspace, "categories")["records", "sampled"] == 6


def test_searches_that_judgments_do_not_use(workspace):
    records = categorised(workspace)
    for record in records[:30]:
        marks.mark(record, f"find {record.text}", True)
    marks.mark(records[0], "Find text 0!", True)
    marks.mark(records[0], "only wrong", False)
    assert left_out(workspace, "judgments") == {
        ("searches", "no_answers"): 1,
        ("searches", "repeated"): 1,
    }


def test_rows_that_translations_do_not_use(workspace):
    pairs = [[f"one {n}", f"ek {n}"] for n in range(100)] + [["One 1", "do"], ["two", ""], ["", ""]]
    assert left_out(workspace, "parallel", pairs=pairs) == {
        ("rows", "empty"): 2,
        ("rows", "repeated"): 1,
    }


def test_the_choice_that_says_in_use_starts_from_the_model_in_use(workspace, log_in):
    categorised(workspace)
    base, client = deployments.default_version(), log_in("admin")
    trained = ModelVersion.objects.create(
        name="tuned", dimension=8, token_limit=8, training={"method": "categories", "base": base.pk}
    )
    active = workspace.deployments.create(version=trained, state="active")
    page = client.get("/w/shop/training/").text
    assert '<option value="">Automatic</option>' in page
    assert f'<option value="{active.pk}">tuned (in use)</option>' in page
    for chosen, expected in [(active.pk, trained), ("", base)]:
        client.post("/w/shop/training/", {"method": "categories", "base": chosen})
        assert workspace.training_runs.latest("id").base == expected
