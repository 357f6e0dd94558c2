"""Following a theme, teaching by statements, checking a count and the follow-up."""

import pytest
from django.test import Client
from django.utils.html import escape
from rest_framework.test import APIClient

from feedback.models import fingerprint
from insights.models import Move
from insights.topics import checks, edits
from tests.helpers import add, analyse, listed, make_workspace, store
from workspaces.models import ApiKey, Membership, User

MIXED = "The pan is lovely. The parcel came nine days late. I was charged twice."


def tagged(topic):
    tags = topic.tags.filter(likelihood__gte=0.5).select_related("feedback")
    return {tag.feedback_id: tag.feedback.full_text[tag.start : tag.end] for tag in tags}


def test_a_theme_is_followed_taught_and_obeys_moves(analysed, api, log_in):
    fine = analysed.themes.filter(is_broad=False, aside="", tone="complaint")
    theme = max(fine, key=lambda each: each.mentions.count())
    mentioned = set(theme.mentions.values_list("feedback", flat=True))
    first, again = (api.post("/api/v1/topics/", {"theme": theme.pk}) for _ in range(2))
    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json() == again.json()
    assert (first.json()["name"], first.json()["count"]) == (theme.label, len(mentioned))
    topic, client = analysed.topics.get(), log_in("editor")
    url = f"/api/v1/topics/{topic.pk}/"
    analyse()
    assert tagged(topic).keys() == mentioned
    assert client.get(f"/w/shop/topics/{topic.pk}/?q=x").url == f"{theme.get_absolute_url()}?q=x"
    page = client.post("/w/shop/topics/", {"theme": theme.pk, "then": "teach"}, follow=True)
    assert f"<mark>{escape(page.context['question'].text)}</mark>" in page.text

    api.patch(url, {"name": "Ours"})
    theme.refresh_from_db()
    assert theme.label == "Ours"
    analysed.themes.filter(pk=theme.pk).update(given_label="Theirs")
    edits.copy_labels(analysed.pk)
    assert api.get(url).json()["name"] == "Theirs"

    for _ in range(12):
        asked = listed(api, f"topics/{topic.pk}/questions/")[0]["id"]
        api.post(f"{url}marks/", {"feedback": asked, "match": asked in mentioned})
    analyse()
    marked = set(topic.marks.values_list("feedback", flat=True))
    assert len(mentioned & tagged(topic).keys()) > 0.8 * len(mentioned)
    assert {each["id"] for each in listed(api, "feedback/", theme=theme.pk)} == set(tagged(topic))

    leaving, said = next(each for each in tagged(topic).items() if each[0] not in marked)
    [coming] = store(analysed, "The orbit of Neptune")
    Move.objects.create(feedback_id=leaving, statement_hash=fingerprint(said), theme=None)
    Move.objects.create(feedback=coming, statement_hash=fingerprint(coming.text), theme=theme)
    analysed.topics.update(version=None)
    analyse()
    assert tagged(topic).get(leaving) != said
    assert tagged(topic)[coming.pk] == coming.text


def test_a_mark_names_its_statement_and_a_small_check_is_exact(workspace, five, api, log_in):
    [mixed] = add(workspace, MIXED)
    url = f"/api/v1/topics/{api.post('/api/v1/topics/', {'q': 'late parcel'}).json()['id']}/"
    topic = workspace.topics.get()
    asked = {each["id"]: each for each in api.get(f"{url}questions/").json()["results"]}[mixed.pk]
    assert asked["statement"] == MIXED[asked["start"] : asked["end"]]
    assert asked["statement"] == "The parcel came nine days late."

    def mark(**given):
        return api.post(f"{url}marks/", {"feedback": mixed.pk, "match": True} | given)

    assert mark(start=3).status_code == 409
    for start, statement in [(None, asked["statement"]), (0, "The pan is lovely.")]:
        mark(start=start)
        analyse()
        assert tagged(topic)[mixed.pk] == statement
    api.patch(f"/api/v1/feedback/{mixed.pk}/", {"text": "Fine pan. The parcel was late."})
    analyse()
    assert tagged(topic)[mixed.pk] == "The parcel was late."

    client, page = log_in("editor"), f"/w/shop/topics/{topic.pk}/check/"
    assert "Begin" in client.get(page).text
    shown = client.post(page, follow=True)
    while question := shown.context.get("question"):
        answer = {"feedback": question.record.pk, "match": question.record == five[0]}
        shown = client.post(page, answer, follow=True)
    assert "this is exact" in shown.text
    assert checks.estimate(workspace.topics.get()) == checks.Estimate(2, 2, 2, 5)
    add(workspace, "Late again")
    assert api.get(url).json()["estimate"] is None
    assert "exactly 2 were about this" in client.get(f"/w/shop/topics/{topic.pk}/").text


def test_a_check_gives_an_interval_that_teaching_leaves_alone(reviews, api, log_in):
    url = f"/api/v1/topics/{api.post('/api/v1/topics/', {'q': 'packaging'}).json()['id']}/"
    truth = set(reviews.feedback.filter(category="Packaging").values_list("id", flat=True))
    topic = reviews.topics.get()

    def answer(record, match):
        return api.post(f"{url}check/answers/", {"feedback": record, "match": match})

    assert api.get(f"{url}check/").json()["question"] is None
    state = api.post(f"{url}check/", {}).json()
    assert api.post(f"{url}check/", {}).json() == state
    assert answer(topic.draws.latest("id").feedback_id, True).status_code == 409
    asked = []
    for _ in range(checks.MIN_ANSWERS + 1):
        assert (state["estimate"] is None) == (len(asked) < checks.MIN_ANSWERS)
        asked.append(state["question"]["id"])
        state = answer(asked[-1], asked[-1] in truth).json()
    assert answer(asked[0], None).status_code == 409
    state = answer(asked[-1], None).json()
    assert (state["question"]["id"], state["answers"]) == (asked[-1], checks.MIN_ANSWERS)

    found = state["estimate"]
    assert found["low"] <= found["count"] < found["high"]
    api.post(f"{url}marks/", {"feedback": min(truth - set(asked)), "match": False})
    analyse()
    shown = api.get(url).json()
    assert (shown["estimate"], shown["low"], shown["high"]) == (found, found["low"], found["high"])
    assert shown["marks"] == checks.MIN_ANSWERS + 1
    assert api.get(url, {"source": "ticket"}).json()["estimate"] is None
    client, page = log_in("viewer"), f"/w/shop/topics/{topic.pk}/"
    assert "With 90% confidence" in client.get(page).text
    assert "With 90% confidence" not in client.get(page, {"source": "ticket"}).text
    assert "Checked: about" in client.get("/w/shop/topics/").text

    for record in asked[0], asked[-1]:
        api.delete(f"/api/v1/feedback/{record}/")
    store(reviews, "Soup")
    state = api.get(f"{url}check/").json()
    assert (state["arrived"], state["gone"], state["at_start"] is None) == (1, 2, False)
    assert state["estimate"]["high"] == state["at_start"]["high"] + 1
    store(reviews, *(f"Soup number {n}" for n in range(state["records"])))
    assert api.get(url).json()["estimate"] is None
    state = api.post(f"{url}check/", {"again": True}).json()
    assert (state["answers"], state["records"]) == (0, reviews.feedback.count())


@pytest.fixture
def followed(db):
    workspace = make_workspace("shop")
    secret = ApiKey(workspace=workspace, role="editor").issue()
    topic = workspace.topics.create(name="Late", query="late")
    api = APIClient(headers={"Authorization": f"Bearer {secret}"})
    return topic, api, f"/api/v1/topics/{topic.pk}/"


def test_a_topic_has_an_owner_a_status_notes_and_a_ticket(followed):
    topic, api, url = followed
    member = Membership.objects.create(
        workspace=topic.workspace, user=User.objects.create_user("ana"), role="editor"
    )
    given = {"owner": "ana", "status": "fixed", "notes": "<b>", "ticket_url": "http://jira/X-1"}
    assert given.items() <= api.patch(url, given).json().items()
    assert given.items() <= api.patch(url, {"name": "Slow"}).json().items()

    client = Client()
    client.force_login(member.user)
    page = client.post(topic.get_absolute_url(), given | {"status": "in-progress"}, follow=True)
    assert "&lt;b&gt;</textarea>" in page.text
    assert 'value="in-progress" selected' in page.text
    assert api.patch(url, {"owner": None}).json()["owner"] is None
    api.patch(url, {"owner": "ana"})
    member.delete()
    assert api.get(url).json()["owner"] is None


def test_bad_follow_ups_and_themes_are_refused(followed):
    topic, api, url = followed
    User.objects.create_user("stranger")
    links = ["javascript:alert(1)", "ftp://example.com", "https://", "https://a b", "example.com"]
    bad = [{"owner": "stranger"}, {"status": "done"}, {"notes": "x" * 10_001}]
    for change in bad + [{"ticket_url": link} for link in links]:
        response = api.patch(url, change)
        assert (response.status_code, response.json().keys()) == (400, change.keys())
    own = topic.workspace.themes.create(found_label="Late")
    other = make_workspace("other").themes.create(found_label="Late")
    for given in [{}, {"theme": other.pk}, {"theme": 10**30}, {"theme": own.pk, "q": "late"}]:
        assert api.post("/api/v1/topics/", given).status_code == 400
    assert api.post(f"{url}check/", {}).status_code == 409
