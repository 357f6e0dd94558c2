from tests.helpers import E5, analyse, deploy, listed, store


def track(api, query, **options):
    response = api.post("/api/v1/topics/", {"q": query, **options})
    assert response.status_code == 201, response.text
    analyse()
    return f"topics/{response.json()['id']}/"


def test_marks_teach_a_topic_its_boundary_and_outlive_a_model(reviews, api, admin_api):
    topic = track(api, "packaging")
    truth = set(reviews.feedback.filter(category="Packaging").values_list("id", flat=True))

    def f1():
        tagged = {record["id"] for record in listed(api, topic + "feedback/")}
        return 2 * len(tagged & truth) / (len(tagged) + len(truth))

    untaught, asked = f1(), []
    for _ in range(30):
        asked.append(listed(api, topic + "questions/")[0]["id"])
        answer = api.post(
            f"/api/v1/{topic}marks/", {"feedback": asked[-1], "match": asked[-1] in truth}
        )
    assert (answer.json()["counting"], len(set(asked))) == (True, 30)
    analyse()
    assert f1() > untaught + 0.2
    tally = api.get(f"/api/v1/{topic}").json()
    assert (tally["trust"], tally["counting"]) == ("fair", False)
    assert tally["low"] <= tally["count"] == len(listed(api, topic + "feedback/")) <= tally["high"]
    assert api.get(f"/api/v1/{topic}", {"source": "ticket"}).json()["count"] < tally["count"]

    admin_api.post(deploy(admin_api, E5) + "activate/", {"force": True})
    analyse()
    tagged = {record["id"] for record in listed(api, topic + "feedback/")}
    assert tagged & set(asked) == truth & set(asked)
    assert f1() > untaught


def test_new_feedback_is_tagged_within_the_saved_filters(reviews, api):
    topic = track(api, "charged twice", filters={"source": "ticket"})
    text = "I was charged twice for one order"
    new = store(
        reviews, {"text": text, "source": "ticket"}, text, {"text": "Soup", "source": "ticket"}
    )
    analyse()
    tagged = listed(api, topic + "feedback/")
    assert [record.pk in [each["id"] for each in tagged] for record in new] == [True, False, False]
    assert {record["source"] for record in tagged} == {"ticket"}
    for filters in [{"since": "never"}, {"theme": "1"}]:
        assert api.post("/api/v1/topics/", {"q": "x", "filters": filters}).status_code == 400


def test_a_topic_that_nobody_has_raised_counts_nothing(reviews, api):
    assert api.get("/api/v1/" + track(api, "the orbit of neptune")).json()["count"] == 0


def test_suggestions_abstain_and_never_overwrite_a_label(analysed, api):
    clear, labelled, strange = store(
        analysed, "My card was charged twice", "I was billed two times", "The orbit of Neptune"
    )
    analyse()
    offered = {each["record"]["id"]: each for each in listed(api, "suggestions/")}
    assert offered[clear.pk]["category"] == offered[labelled.pk]["category"] == "Payments"
    assert strange.pk not in offered
    assert not any(each["record"]["category"] for each in offered.values())
    assert (
        len(listed(api, "suggestions/", min_confidence=0))
        == analysed.feedback.filter(category="").count()
    )

    api.patch(f"/api/v1/feedback/{labelled.pk}/", {"category": "Mine"})
    assert api.post("/api/v1/suggestions/accept/", {"ids": [clear.pk, labelled.pk]}).json() == {
        "changed": 1
    }
    for record, category in [(clear, "Payments"), (labelled, "Mine")]:
        assert api.get(f"/api/v1/feedback/{record.pk}/").json()["category"] == category

    declined = listed(api, "suggestions/")[0]["record"]["id"]
    api.post("/api/v1/suggestions/decline/", {"ids": [declined]})
    api.post("/api/v1/suggestion-runs/")
    analyse()
    assert declined not in [each["record"]["id"] for each in listed(api, "suggestions/")]
    assert listed(api, "suggestion-runs/")[0]["report"]["accuracy"] > 0.5


def test_accept_all_keeps_to_the_search_is_confirmed_and_can_be_undone(analysed, api, log_in):
    charged, changed, late = store(
        analysed, "My card was charged twice", "I was billed two times", "My parcel is a week late"
    )
    analyse()
    client, url = log_in("editor"), "/w/shop/suggestions/?q=charged+twice"
    blank = set(analysed.feedback.filter(category="").values_list("id", flat=True))
    shown = {each.pk for each in client.get(url).context["page"]}
    assert {charged.pk, changed.pk} <= shown
    assert late.pk in {each["record"]["id"] for each in listed(api, "suggestions/")} - shown

    def categorised():
        return set(
            analysed.feedback.filter(pk__in=blank).exclude(category="").values_list("id", flat=True)
        )

    page = client.post(url, {"action": "accept-all"})
    assert not categorised()
    page = client.post(
        url, {"action": "accept-all", "confirmed": page.context["shown"]}, follow=True
    )
    assert categorised() == shown
    api.patch(f"/api/v1/feedback/{changed.pk}/", {"category": "Mine"})
    client.post(url, {"action": "undo", "at": page.context["accepted"]["at"].isoformat()})
    assert categorised() == {changed.pk}
