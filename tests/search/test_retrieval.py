from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedback import sample
from search.query import calibration, probes, thresholds
from search.query.options import Mode
from search.registry import deployments
from search.statements import hinglish
from tests.helpers import E5, FIVE, LONG, add, embed, make_workspace, search, texts
from workspaces.models import Workspace

URL = "/api/v1/search/"
OFF_TOPIC = ["the orbit of neptune", "how do giraffes fight", "who composed the messiah"]


@pytest.fixture
def demo(db, encoder):
    sample.fill_once()
    embed()
    return Workspace.objects.get(name="demo")


@pytest.mark.parametrize("model", [None, E5])
def test_among_five_records_a_paraphrase_is_kept_and_nonsense_refused(workspace, settings, model):
    settings.FIRST_MODEL = model or ""
    add(workspace, *FIVE)
    assert texts(search(workspace, "my package arrived late"))[0] == FIVE[0]
    assert texts(search(workspace, "duplicate payment"))[0] == FIVE[1]
    for query in OFF_TOPIC:
        answer = search(workspace, query)
        assert (answer.count, answer.results, len(answer.nearest_misses)) == (0, [], 3)


def test_the_sample_answers_its_own_examples_and_refuses_trivia(demo):
    assert "The parcel took nine days." in texts(search(demo, "slow delivery", top_k=20))
    assert all(search(demo, query).count for query in ["duplicate charge", "cannot log in"])
    assert not any(search(demo, query).count for query in OFF_TOPIC)
    assert deployments.unread(deployments.active(demo)) == 0  # Not even its Hinglish.
    broad, balanced, strict = (
        search(demo, "slow delivery", strictness=level).count
        for level in ["broad", "balanced", "strict"]
    )
    assert broad > balanced > strict


def test_the_threshold_follows_the_corpus_up_and_down(demo):
    def rare():
        search(demo, "anything")
        return calibration.stored(deployments.active(demo)).hybrid.rare

    everything = list(demo.feedback.values_list("text", flat=True))
    large = rare()
    demo.feedback.exclude(text__in=everything[:5]).delete()
    assert rare() < large - 0.1
    add(demo, *everything[5:])
    assert rare() == pytest.approx(large, abs=0.01)


def test_a_corpus_that_is_about_the_probes_is_still_searchable(workspace):
    add(workspace, *probes.OFF_TOPIC, *FIVE)
    assert (
        texts(search(workspace, "what is the distance to the moon"))[0]
        == "how far away is the moon"
    )
    assert texts(search(workspace, "charged two times for an order"))[0] == FIVE[1]


@pytest.mark.parametrize("mode", Mode)
def test_similarity_is_the_true_cosine_and_a_minimum_binds_every_result(demo, stock_model, mode):
    query, previous = "charged twice for order A-77413", None
    for minimum in [-1, 0.2, 0.4, 0.6, 0.99]:
        answer = search(demo, query, mode=mode, min_similarity=minimum, top_k=1000)
        found = {result.record.pk for result in answer.results}
        assert len(found) == len(answer.results) == answer.count
        assert all(result.similarity >= minimum for result in answer.results)
        assert previous is None or found <= previous
        previous = found
    results = search(demo, query, mode=mode).results
    passages = [result.record.text[slice(*result.span)] for result in results]
    cosines = stock_model.encode(list(map(hinglish.gloss, passages))) @ stock_model.encode(query)
    assert [result.similarity for result in results] == pytest.approx(cosines, abs=0.005)


def test_identical_text_passes_the_strictest_search(workspace, five):
    assert texts(search(workspace, FIVE[2], min_similarity=0.999)) == [FIVE[2]]


@pytest.mark.parametrize(
    ("query", "word", "count"),
    [
        ("A-77413", "A-77413", 1),
        ("what happened with order a-77413?", "A-77413", 1),
        ("E4012", "E4012", 5),
        ("okonkwo", "Okonkwo", 2),
        ("what about Priya", "Priya", 3),
    ],
)
def test_codes_and_names_come_first_as_keyword_matches(demo, query, word, count):
    leading = search(demo, query).results[:count]
    assert [(word in r.record.text, r.match) for r in leading] == [(True, "keyword")] * count


def test_pages_join_up_into_the_whole_list(demo):
    options = {"min_similarity": 0.15}
    whole = search(demo, "order", top_k=1000, **options)
    assert whole.count == len(whole.results) > 60
    pages = [search(demo, "order", top_k=7, offset=n, **options) for n in range(0, whole.count, 7)]
    assert [result for page in pages for result in page.results] == whole.results


def test_a_complaint_after_600_words_is_found_with_its_passage(api, workspace, five):
    add(workspace, LONG)
    result = api.get(URL, {"q": "appliance started burning"}).json()["results"][0]
    assert result["text"] == LONG
    assert "caught fire" in result["passage"]
    assert len(result["passage"]) < 700


def test_keyword_search_keeps_hindi_words_whole(workspace):
    add(workspace, "भुगतान विफल हो गया", "भगत ने कहा")
    assert texts(search(workspace, "भुगतान", mode=Mode.KEYWORD)) == ["भुगतान विफल हो गया"]
    assert not search(workspace, "भ", mode=Mode.KEYWORD).results


def test_symbols_unknown_to_the_model_do_not_match_each_other(workspace):
    add(workspace, "👍", "😡")
    assert texts(search(workspace, "👍")) == ["👍"]


FAR = {
    "text": "Lovely colour",
    "source": "app",
    "category": "Praise",
    "language": "en-GB",
    "rating": 5,
    "submitted_at": datetime(2026, 3, 31, 23, 30, tzinfo=UTC),
    "metadata": {"plan": "prö", "seats": 5, "paid": True, 'a"__b.0': "x"},
}


def test_filters_apply_before_ranking(api, workspace):
    near = {
        "rating": 1,
        "submitted_at": datetime(2026, 4, 1, tzinfo=UTC),
        "metadata": {"seats": 55},
    }
    add(workspace, FAR, *({"text": f"The parcel was {n} days late"} | near for n in range(1000)))
    everything = {"q": "late parcel", "min_similarity": -1, "tone": "any"}
    for filters in [
        {"source": "app"},
        {"category": "Praise"},
        {"language": "en-GB"},
        {"rating_min": 5},
        {"until": "2026-03-31"},
        {"since": "2026-03-31T23:30:00Z", "until": "2026-03-31T23:30:00Z"},
        {"metadata.plan": "prö"},
        {"metadata.seats": "5", "metadata.paid": "true"},
        {'metadata.a"__b.0': "x"},
    ]:
        answer = api.get(URL, everything | filters).json()
        assert [result["text"] for result in answer["results"]] == ["Lovely colour"], filters
    assert api.get(URL, {"q": "late parcel", "rating_max": 0}).json()["results"] == []


def test_similar_leaves_out_the_record_itself(api, workspace, five):
    [late] = add(workspace, {"text": "My package took ten days to arrive", "source": "app"})
    url = f"/api/v1/feedback/{five[0].pk}/similar/"
    ids = [result["id"] for result in api.get(url, {"min_similarity": -1}).json()["results"]]
    assert (ids[0], len(ids), five[0].pk in ids) == (late.pk, 5, False)
    assert api.get(url).json()["results"][0]["id"] == late.pk
    assert api.get(url, {"source": "web"}).json()["results"] == []


def test_workspaces_do_not_share_words_or_vectors(workspace, five):
    add(make_workspace("other"), "Order Z-99999 took nine days")
    for mode in Mode:
        assert set(texts(search(workspace, "Z-99999", mode=mode, min_similarity=-1))) <= set(FIVE)


def test_an_empty_workspace_answers_with_nothing(api):
    answer = api.get(URL, {"q": "late"}).json()
    assert (answer["results"], answer["pending"], answer["notice"]) == ([], 0, "")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("q", ""),
        ("q", " \0"),
        pytest.param("q", "x" * 2001, id="q-long"),
        ("top_k", 0),
        ("top_k", 1001),
        ("min_similarity", "nan"),
        ("min_similarity", 2),
        ("mode", "fuzzy"),
        ("rating_min", "inf"),
        ("since", "yesterday"),
        ("until", "2026-02-30"),
        ("until", "9999-12-31"),
    ],
)
def test_a_bad_parameter_is_named(api, field, value):
    response = api.get(URL, {"q": "late", field: value})
    assert (response.status_code, list(response.json())) == (400, [field])


SYNTAX = st.lists(st.sampled_from([*"\"*^(){}:-+,%_'\\\0 ", "NEAR", "OR", "NOT ", "text", "A1b"]))


@given(SYNTAX.map("".join) | st.text(), st.sampled_from(Mode))
def test_a_query_is_never_read_as_syntax(api, five, query, mode):
    response = api.get(URL, {"q": query, "mode": mode, f"metadata.{query}": query[::2]})
    assert response.status_code == (200 if query.replace("\0", "").strip() else 400)
    assert np.isfinite([r["similarity"] for r in response.json().get("results", [])]).all()


@given(st.lists(st.floats(0, 1, width=32), max_size=300), st.integers(1, 12))
def test_a_rare_subject_ends_sooner_and_close_new_statements_only_make_room(cosines, new):
    bounds = thresholds.Bounds(typical=0.9, rare=1)
    measured = thresholds.Calibration(bounds, bounds, spread=0.1, parts=1, turnover=1)
    before, after = (np.array(cosines + [0.96] * n, np.float32) for n in [0, new])
    end = measured.cutoff(0.25, before)
    assert (before > end).sum() <= 5 + 20 * (before >= 0.95).sum()
    assert 0.25 <= measured.cutoff(0.25, after) <= end
