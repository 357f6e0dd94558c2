import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insights.algorithms import communities, continuity, neighbours, phrases
from tests.helpers import E5, FIVE, add, analyse, deploy, listed, store

TWICE = "my connection dropped while paying and now I see I was billed twice for the spice rack"


def theme_of(api, text, **query):
    themes = listed(api, "themes/", **query)
    [found] = [t for t in themes if text in texts_in(api, t["id"])]
    return found


def texts_in(api, theme):
    return [record["text"] for record in listed(api, f"themes/{theme}/feedback/")]


def refresh(api):
    run = api.post("/api/v1/theme-runs/").json()
    analyse()
    return api.get(f"/api/v1/theme-runs/{run['id']}/").json()


def test_themes_are_found_unasked_in_two_levels_with_their_records(analysed, api):
    fine, broad = listed(api, "themes/"), listed(api, "themes/", level="broad")
    assert 3 < len(broad) < len(fine) < 50
    assert 300 < sum(theme["size"] for theme in fine) <= 325
    assert all(theme["size"] == len(texts_in(api, theme["id"])) for theme in fine + broad)
    for parent in broad:
        assert parent["size"] == sum(t["size"] for t in fine if t["parent"] == parent["id"])
    theme = theme_of(api, TWICE)
    assert "twice" in theme["label"].lower() or "charge" in theme["label"].lower()
    assert set(theme["quotes"]) <= set(texts_in(api, theme["id"]))
    assert (theme["mean_rating"] < 3, sum(theme["trend"])) == (True, theme["size"])
    tickets = api.get(f"/api/v1/themes/{theme['id']}/", {"source": "ticket"}).json()["size"]
    assert (
        0
        < tickets
        == len(listed(api, "feedback/", theme=theme["id"], source="ticket"))
        < theme["size"]
    )
    found = listed(api, "search/", q="lamp", min_similarity=-1, top_k=100, theme=theme["id"])
    assert len(found) == theme["size"]


def test_edits_and_identities_survive_a_refresh_and_a_model_switch(analysed, api, admin_api):
    named = theme_of(api, TWICE)
    hidden, merged, target = [t for t in listed(api, "themes/") if t != named][:3]
    for theme, change in [
        (named, {"label": "Double billing"}),
        (hidden, {"hidden": True}),
        (merged, {"merged_into": target["id"]}),
    ]:
        assert api.patch(f"/api/v1/themes/{theme['id']}/", change).status_code == 200
    before = {theme["id"]: theme for theme in listed(api, "themes/")}
    assert before[target["id"]]["size"] == merged["size"] + target["size"]
    assert (
        api.patch(f"/api/v1/themes/{target['id']}/", {"merged_into": merged["id"]}).status_code
        == 400
    )

    add(analysed, *FIVE)
    for switches, kept in [(False, 0.8), (True, 0.5)]:
        if switches:
            admin_api.post(deploy(admin_api, E5) + "activate/", {"force": True})
        assert refresh(api)["state"] == "done"
        now = {theme["id"]: theme for theme in listed(api, "themes/")}
        assert theme_of(api, TWICE)["label"] == now[named["id"]]["label"] == "Double billing"
        assert not {hidden["id"], merged["id"]} & now.keys()
        assert [theme["id"] for theme in listed(api, "themes/", hidden=True)] == [hidden["id"]]
        assert texts_in(api, merged["id"]) == texts_in(api, target["id"])
        assert len(before.keys() & now.keys()) >= kept * len(before)


def test_new_and_edited_feedback_joins_a_theme_without_a_refresh(analysed, api):
    theme, runs = theme_of(api, TWICE), listed(api, "theme-runs/")
    [record] = store(analysed, "You billed my card two times for one order")
    analyse()
    assert record.text in texts_in(api, theme["id"])
    api.patch(f"/api/v1/feedback/{record.pk}/", {"text": "The parcel arrived nine days late"})
    analyse()
    assert theme_of(api, "The parcel arrived nine days late")["id"] != theme["id"]
    assert listed(api, "theme-runs/") == runs


def test_empty_praise_and_repeats_do_not_crowd_out_the_issues(reviews, api):
    store(
        reviews,
        *["good", "Nice app!", "very gooood 👍", "👍"] * 100,
        *["Visit my blog for shelves"] * 300,
    )
    analyse()
    themes = listed(api, "themes/")
    assert (themes[-1]["filler"], themes[-1]["size"] >= 400) == (True, True)
    assert not any("blog" in theme["label"].lower() for theme in themes)
    assert all(theme["size"] < 100 for theme in themes[:3])


def test_a_tiny_or_undated_workspace_gets_sensible_pages(workspace, api, log_in):
    client = log_in("admin")
    pages = [
        "",
        "themes/",
        "topics/",
        "trends/",
        "trends/compare/",
        "map/",
        "map/points/",
        "alerts/",
        "suggestions/",
    ]
    for texts in [[], FIVE * 2]:
        store(workspace, *texts)
        assert refresh(api)["state"] == "failed"
        assert {client.get(f"/w/shop/{page}").status_code for page in pages} == {200}
        assert client.get("/w/shop/themes/?since=x").status_code == 400
    assert "at least 20 different texts" in client.get("/w/shop/").text
    assert "no dates" in client.get("/w/shop/trends/").text


def test_the_map_lights_up_a_search_and_an_area_leads_to_its_records(analysed, api):
    points = api.get("/api/v1/map/", {"q": "slow delivery"}).json()
    assert points["total"] == len(points["x"]) == 325
    assert points["faithfulness"]["kept"] > 3 * points["faithfulness"]["chance"]
    assert set(points["hits"]) == {
        r["id"] for r in listed(api, "search/", q="slow delivery", top_k=999)
    }
    inside = {
        pk
        for pk, x, y in zip(points["id"], points["x"], points["y"], strict=True)
        if x + y < 65_000
    }
    assert {r["id"] for r in listed(api, "feedback/", area="0_0_65000_0_0_65000")} == inside
    assert api.get("/api/v1/map/", {"source": "ticket"}).json()["total"] < 325


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nice app", True),
        ("बहुत अच्छा", True),
        ("5 stars!!", True),
        ("slow app", False),
        ("does not work", False),
    ],
)
def test_filler(text, expected):
    assert phrases.is_filler(text) is expected


def test_labels_keep_hindi_words_whole():
    groups = [phrases.Group(["भुगतान विफल हो गया", "भुगतान विफल रहा"], np.ones(1, "f4"))]
    [label] = phrases.labels(groups, lambda texts: np.ones((len(texts), 1), "f4"))
    assert label == "भुगतान विफल"


@given(st.integers(0, 10**6), st.integers(2, 12))
@pytest.mark.slow
def test_well_separated_groups_are_never_mixed(seed, groups):
    chance = np.random.default_rng(seed)
    truth = np.repeat(np.arange(groups), 20)
    vectors = (
        10 * chance.standard_normal((groups, 32))[truth] + chance.standard_normal((len(truth), 32))
    ).astype("f4")
    found = communities.fine(neighbours.nearest_others(neighbours.centred(vectors, 0), 15)[1])
    assert all(len(set(truth[found == label])) == 1 for label in set(found))
    assert found.max() < 5 * groups


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1),
    st.sets(st.integers(1, 5)),
)
def test_an_edited_theme_always_survives_and_an_unchanged_one_keeps_its_id(pairs, edited):
    earlier, found = np.array(pairs).T
    assert edited & set(earlier) <= set(continuity.carried_over(earlier, found, edited))
    assert (continuity.carried_over(found + 1, 5 - found, edited) == found + 1).all()
