import random
from itertools import product

from insights import map_layout
from insights.themes import discovery, grouping, sampling
from tests.helpers import E5, FIVE, add, analyse, deploy, listed, make_workspace, store
from workspaces.models import User

TWICE = "my connection dropped while paying and now I see I was billed twice for the spice rack"
# Model-written feedback about a delivery firm that does not exist.
POINTS = {
    "cold": "The food was cold|Food arrived stone cold|My dinner came cold|The pizza was lukewarm"
    "|Everything was cold when it arrived|The curry had gone cold|Cold food again|Fries were cold",
    "late": "Delivery was an hour late|The order came very late|Delivery took far too long"
    "|Late delivery again|It was delivered ninety minutes late|Delivery is always slow"
    "|Very slow delivery|My delivery was badly delayed",
    "rude": "The driver was rude|The courier shouted at me|Your rider had a bad attitude"
    "|The driver swore at me|Very rude driver|The courier was impolite|The rider was unfriendly"
    "|The driver argued with me",
    "cheap": "Prices are very reasonable|Great value for money|Good prices|It is nice and cheap"
    "|Very affordable|The prices are fair|Excellent value|Lovely low prices",
    "wish": "Please add a dark mode|Please give us a dark theme|I wish there were a night mode"
    "|Could you add a dark theme|Please make a dark version|A dark mode would be welcome",
}
POINTS = {name: texts.split("|") for name, texts in POINTS.items()}
NON_ANSWERS = ["Don't know", "N/A", "No comment", "Nothing to add", "Not sure", "none", "-"]
SPAM = "Earn $%d a day from home, message me on Telegram now"


def texts_in(api, theme):
    return [record["text"] for record in listed(api, f"themes/{theme}/feedback/")]


def said(api, record):
    return listed(api, f"feedback/{record.pk}/statements/")


def theme_of(api, workspace, text):
    """The theme of the last statement that has one, in the record with this text."""
    themes = [each["theme"] for each in said(api, workspace.feedback.filter(text=text)[0])]
    return api.get(f"/api/v1/themes/{[pk for pk in themes if pk][-1]}/").json()


def refresh(api):
    run = api.post("/api/v1/theme-runs/").json()
    analyse()
    return api.get(f"/api/v1/theme-runs/{run['id']}/").json()


def takeaways(workspace):
    """Stores reviews that make one point or two, half of them with the brand's name."""
    chance = random.Random(0)
    texts = [text for own in POINTS.values() for text in own]
    texts += [f"{text} with Nomzo" for text in texts[:32]]
    for first, second in product(list(POINTS)[:4], repeat=2):
        if first != second:
            texts += [f"{chance.choice(POINTS[first])}. {chance.choice(POINTS[second])}."] * 2
    return store(workspace, *({"text": t, "rating": 1 if "cold" in t else 4} for t in texts))


def test_themes_are_of_statements_with_tones_apart_and_the_empty_set_aside(workspace, api):
    takeaways(workspace)
    [three] = store(workspace, "@nomzo the food was cold. The driver was rude. Delivery was late.")
    vague = ["Nomzo is the worst", "Worst app ever!!", "very gooood 👍", "Nice app"]
    store(workspace, *NON_ANSWERS * 9, *vague * 20, *(SPAM % n for n in range(40)))
    analyse()
    themes = listed(api, "themes/")
    named = {name: theme_of(api, workspace, own[0]) for name, own in POINTS.items()}
    assert [t["id"] for t in themes if not t["filler"]] == [t["id"] for t in themes[:5]]
    assert {t["id"] for t in themes[:5]} == {t["id"] for t in named.values()}
    assert [t["tone"] for t in named.values()] == ["complaint"] * 3 + ["praise", "request"]
    for name, word in {"cold": "cold", "late": "deliver", "rude": "rude", "wish": "dark"}.items():
        label = named[name]["label"].lower()
        assert (word in label, "nomzo" in label, len(label.split()) <= 6) == (True, False, True)
        assert len(set(POINTS[name]) - set(texts_in(api, named[name]["id"]))) <= 1
    assert [s["theme"] for s in said(api, three)] == [
        named[n]["id"] for n in ["cold", "rude", "late"]
    ]
    aside = {
        (t["aside"], t["tone"] if t["aside"] == "vague" else ""): t["size"] for t in themes[5:]
    }
    assert aside == {
        ("non-answer", ""): 63,
        ("spam", ""): 40,
        ("vague", "complaint"): 40,
        ("vague", "praise"): 40,
    }

    ratings = dict(workspace.feedback.exclude(rating=None).values_list("id", "rating"))
    cold = {record["id"] for record in listed(api, "feedback/", theme=named["cold"]["id"])}
    others = [rating for pk, rating in ratings.items() if pk not in cold]
    impact = sum(ratings.values()) / len(ratings) - sum(others) / len(others)
    assert named["cold"]["impact"] == round(impact, 4) < 0

    [spam] = [theme for theme in themes if theme["aside"] == "spam"]
    store(workspace, SPAM % 99)
    assert api.patch(f"/api/v1/themes/{spam['id']}/", {"filler": False}).status_code == 200
    refresh(api)
    restored = api.get(f"/api/v1/themes/{spam['id']}/").json()
    assert (restored["filler"], restored["size"]) == (False, 41)


def test_added_split_and_moved_themes_outlast_a_refresh(workspace, api, log_in):
    takeaways(workspace)
    leaks = ["The soup leaked all over the bag", "Sauce had leaked in the bag"]
    store(workspace, *leaks)
    analyse()
    cold, late, rude = (theme_of(api, workspace, POINTS[n][0]) for n in ["cold", "late", "rude"])
    assert api.post("/api/v1/themes/", {"description": "the orbit of Neptune"}).status_code == 409
    added = api.post("/api/v1/themes/", {"description": "food leaked in the bag"}).json()
    assert (added["label"], added["tone"]) == ("Food leaked in the bag", "complaint")

    half = api.post(f"/api/v1/themes/{rude['id']}/split/").json()
    halves = [set(texts_in(api, theme["id"])) for theme in [rude, half]]
    assert (
        0 < half["size"] < rude["size"] == sum(t in halves[0] | halves[1] for t in texts(workspace))
    )
    assert api.post(f"/api/v1/themes/{rude['parent']}/split/").status_code == 409

    record = workspace.feedback.get(text="The pizza was lukewarm")
    url = f"/api/v1/feedback/{record.pk}/statements/"
    for wrong in [{"start": 3, "theme": None}, {"start": 0, "theme": rude["parent"]}, {"start": 0}]:
        assert api.patch(url, wrong, "json").status_code == 400
    client, page = log_in("editor"), f"/w/shop/themes/statements/{record.pk}/move/?start=0"
    assert page in client.get(record.get_absolute_url()).text
    assert f'value="{cold["id"]}" selected' in client.get(page).text
    client.post(page, {"theme": late["id"]})
    api.patch(f"/api/v1/feedback/{record.pk}/", {"text": "Hello. The pizza was lukewarm"})

    refresh(api)
    assert said(api, record)[1]["theme"] == late["id"]
    assert [set(texts_in(api, theme["id"])) for theme in [rude, half]] == halves
    assert set(leaks) <= set(texts_in(api, added["id"]))
    assert theme_of(api, workspace, POINTS["cold"][0])["id"] == cold["id"]

    # A corrected tone takes a statement out of a theme of the other tone.
    record = workspace.feedback.get(text="Good prices")
    api.patch(f"/api/v1/feedback/{record.pk}/statements/", {"start": 0, "tone": "complaint"})
    analyse()
    assert record.text not in texts_in(api, theme_of(api, workspace, "Excellent value")["id"])


def texts(workspace):
    return workspace.feedback.values_list("text", flat=True)


def test_themes_of_whole_records_keep_their_edits_when_found_among_statements(workspace, api):
    """Release 0.2.0's themes are migrated to this state: no tone, and one mention a record."""
    records = takeaways(workspace)
    old = {
        word: workspace.themes.create(found_label=word, **edit)
        for word, edit in {"cold": {"given_label": "Cold"}, "driver": {"is_hidden": True}}.items()
    }
    for record in records:
        if theme := next((old[word] for word in old if word in record.text.lower()), None):
            whole = {"start": 0, "end": len(record.text), "fit": 0, "is_anchor": True}
            theme.mentions.create(feedback=record, **whole)
    before = {word: set(texts_in(api, theme.pk)) for word, theme in old.items()}
    analyse()
    assert all(before[word] <= set(texts_in(api, theme.pk)) for word, theme in old.items())
    cold = theme_of(api, workspace, "The food was cold")
    assert (cold["label"], cold["tone"]) == ("Cold", "complaint")
    assert [theme["id"] for theme in listed(api, "themes/", hidden=True)] == [old["driver"].pk]
    mixed = [r for r in records if "cold" in r.text and r.text.count(".") == 2]
    assert all(len({each["theme"] for each in said(api, record)}) == 2 for record in mixed)


def test_a_short_ticket_at_a_help_desk_makes_one_point(workspace, api):
    openings = ["Hello there.", "I ordered on Monday.", "I am a new customer."]
    questions = ["Can you help me?", "What should I do?"]
    tickets = {
        name: [f"{a} {b}. {c}" for b in POINTS[name] for a, c in product(openings, questions)][::2]
        for name in ["cold", "rude"]
    }
    records = store(workspace, *tickets["cold"], *tickets["rude"])
    analyse()
    assert all(len({each["theme"] for each in said(api, record)}) == 1 for record in records[::5])
    for theme in listed(api, "themes/"):
        assert any(set(texts_in(api, theme["id"])) <= set(own) for own in tickets.values())
    added = api.post("/api/v1/themes/", {"description": "the driver swore at me"}).json()
    analyse()
    sworn = {text for text in tickets["rude"] if "swore" in text}
    assert sworn <= set(texts_in(api, added["id"]))


def test_a_run_keeps_what_is_edited_meanwhile_and_counts_all_if_cancelled(
    workspace, api, monkeypatch
):
    takeaways(workspace)
    store(workspace, "The soup leaked all over the bag", "Sauce had leaked in the bag")
    analyse()
    rude, late = (theme_of(api, workspace, POINTS[name][0]) for name in ["rude", "late"])
    made, describe = {}, discovery._describe

    def edit_meanwhile(*arguments):
        monkeypatch.setattr(discovery, "_describe", describe)
        for url, body in [("", {"description": "food leaked"}), (f"{rude['id']}/split/", {})]:
            theme = api.post(f"/api/v1/themes/{url}", body).json()
            made[theme["id"]] = set(texts_in(api, theme["id"]))
        return describe(*arguments)

    monkeypatch.setattr(discovery, "_describe", edit_meanwhile)
    refresh(api)
    assert [bool(own) and own <= set(texts_in(api, pk)) for pk, own in made.items()] == [True] * 2

    def cancel(*_):
        workspace.runs.get(state="running").cancel()
        return {}

    monkeypatch.setattr(sampling, "RECORDS", 50)
    monkeypatch.setattr(map_layout, "draw", cancel)
    assert refresh(api)["state"] == "cancelled"
    assert theme_of(api, workspace, POINTS["late"][0])["size"] >= late["size"] - 2

    topic = api.post("/api/v1/topics/", {"theme": late["id"]}).json()
    record = workspace.feedback.get(text=POINTS["late"][0])
    for match, status in [(True, 400), (None, 200)]:
        mark = {"feedback": record.pk, "match": match}
        api.post(f"/api/v1/topics/{topic['id']}/marks/", mark, "json")
        analyse()
        merge = api.patch(f"/api/v1/themes/{rude['id']}/", {"merged_into": late["id"]})
        assert merge.status_code == status


def test_texts_with_nothing_in_common_and_a_complaint_named_like_a_non_answer(workspace, api):
    things = "kettle passport violin mortgage giraffe volcano dentist printer opera glacier"
    things += " tractor lemon astronomy chess pillow submarine tattoo algebra cactus election"
    store(workspace, *things.split(), "N/A")
    assert refresh(api)["state"] == "done"
    openings = ["I phoned", "We rang twice", "Called all day", "Tried the hotline", "I dialled"]
    store(workspace, *(f"{each}: no answer" for each in openings), "No answer")
    assert refresh(api)["state"] == "done"
    labels = workspace.themes.values_list("found_label", "spare_labels")
    assert [label for first, spare in labels for label in [first, *spare]].count("No answer") == 1


def test_the_sample_has_themes_in_two_levels_that_new_feedback_joins(analysed, api):
    fine, broad = listed(api, "themes/"), listed(api, "themes/", level="broad")
    assert 3 < len(broad) < len(fine) < grouping.THEMES
    members = {theme["id"]: texts_in(api, theme["id"]) for theme in fine + broad}
    assert all(theme["size"] == len(members[theme["id"]]) for theme in fine + broad)
    for parent in broad:
        parts = [theme for theme in fine if theme["parent"] == parent["id"]]
        assert set(members[parent["id"]]) == {text for t in parts for text in members[t["id"]]}
        assert {theme["tone"] for theme in parts} == {parent["tone"]}
    theme = theme_of(api, analysed, TWICE)
    assert "twice" in theme["label"].lower() or "charge" in theme["label"].lower()
    assert all(any(quote in text for text in members[theme["id"]]) for quote in theme["quotes"])
    assert (theme["mean_rating"] < 3, sum(theme["trend"])) == (True, theme["size"])
    tickets = api.get(f"/api/v1/themes/{theme['id']}/", {"source": "ticket"}).json()["size"]
    assert tickets == len(listed(api, "feedback/", theme=theme["id"], source="ticket"))
    assert 0 < tickets < theme["size"]
    found = listed(api, "search/", q="lamp", min_similarity=-1, top_k=100, theme=theme["id"])
    assert len(found) == theme["size"]

    runs = listed(api, "theme-runs/")
    [record] = store(analysed, "You billed my card two times for one order")
    analyse()
    assert record.text in texts_in(api, theme["id"])
    api.patch(f"/api/v1/feedback/{record.pk}/", {"text": "The delivery was very slow"})
    analyse()
    assert theme_of(api, analysed, "The delivery was very slow")["id"] != theme["id"]
    assert listed(api, "theme-runs/") == runs


def test_edits_and_identities_survive_a_refresh_and_a_model_switch(analysed, api, admin_api):
    named = theme_of(api, analysed, TWICE)
    others = [t for t in listed(api, "themes/") if t["parent"] != named["parent"]]
    hidden, merged, target = others[:3]
    family = next(
        t["parent"] for t in others if t["parent"] not in [o["parent"] for o in others[:3]]
    )
    for pk, change in [
        (named["id"], {"label": "Double billing"}),
        (hidden["id"], {"hidden": True}),
        (merged["id"], {"merged_into": target["id"]}),
        (family, {"hidden": True}),
    ]:
        assert api.patch(f"/api/v1/themes/{pk}/", change).status_code == 200
    before = {theme["id"]: theme for theme in listed(api, "themes/")}
    out_of_sight = {theme["id"] for theme in listed(api, "themes/", hidden=True)}
    billed = set(texts_in(api, named["id"]))
    assert before[target["id"]]["size"] > max(merged["size"], target["size"])
    circular = api.patch(f"/api/v1/themes/{target['id']}/", {"merged_into": merged["id"]})
    assert circular.status_code == 400

    takeaways(analysed)
    add(analysed, *FIVE)
    for switches, kept, held in [(False, 0.8, 1), (True, 0.4, 0.8)]:
        if switches:  # Another model reads some tones differently.
            admin_api.post(deploy(admin_api, E5) + "activate/", {"force": True})
        assert refresh(api)["state"] == "done"
        now = {theme["id"]: theme for theme in listed(api, "themes/")}
        assert now[named["id"]]["label"] == "Double billing"
        assert len(billed & set(texts_in(api, named["id"]))) >= held * len(billed)
        assert {theme["id"] for theme in listed(api, "themes/", hidden=True)} == out_of_sight
        assert merged["id"] not in now
        assert texts_in(api, merged["id"]) == texts_in(api, target["id"])
        assert len(before.keys() & now.keys()) >= kept * len(before)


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


def test_the_page_lists_a_hidden_theme_and_keeps_its_forms_own_fields(db, client):
    make_workspace("shop").themes.create(found_label="Cold food", is_hidden=True)
    client.force_login(User.objects.create_superuser("ana"))
    page = client.get("/w/shop/themes/?q=cold&as_typed=true").text
    assert "Hidden themes (1)" in page
    assert 'type="hidden" name="as_typed" value="true"' in page
