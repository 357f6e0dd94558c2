from datetime import timedelta

import numpy as np
import pytest
from django.db.models import F
from django.utils import timezone

from feedback import erasure
from insights import schedule
from insights.alerts import announcer, outbox, summaries
from insights.algorithms import neighbours, surges
from insights.models import Alert, Delivery
from tests.helpers import analyse, listed, run_import, send_alerts, store, undone

TWICE = "I was charged twice for one order"
LATE = [
    f"{what} {how}"
    for what in ["My order", "The parcel", "Delivery", "The package", "My shipment", "The box"]
    for how in [
        "was a week late",
        "took ages to arrive",
        "is delayed again",
        "came ten days late",
        "was far too slow",
    ]
]
NEW = [
    f"{what} {how}"
    for what in [
        "The chatbot",
        "Your AI assistant",
        "The support bot",
        "The virtual agent",
        "That robot chat",
    ]
    for how in [
        "speaks French",
        "switched to French",
        "only answers in French",
        "talks French to me",
    ]
]


@pytest.fixture
def inbox(workspace, settings, mailoutbox):
    """Sends what is due, and returns the subjects that an address has had so far."""
    settings.SENDS_EMAIL = True
    for name, events in {"all": Alert.Kind.values, **{k: [k] for k in Alert.Kind.values}}.items():
        workspace.channels.create(kind="email", address=f"{name}@example.com", events=events)

    def subjects(name="all"):
        send_alerts()
        own = [mail for mail in mailoutbox if mail.to == [f"{name}@example.com"]]
        return [mail.subject.removeprefix("[shop] ") for mail in own]

    return subjects


def todays_file(workspace, texts):
    rows = "".join(f"{text},{timezone.localdate()}\n" for text in texts)
    return run_import(workspace, "text,date\n" + rows)


def notes(workspace, count):
    return np.array([each.pk for each in store(workspace, *(f"Note {n}" for n in range(count)))])


def match(topic, records):
    for pk in records.tolist():
        topic.tags.create(feedback_id=pk, likelihood=1)
    announcer.announce_matches(topic, records.tolist())


def spike(theme, records, expected=1):
    announcer.announce(theme.workspace, announcer.Sighting("spike", theme, records, expected))
    outbox.release(theme.workspace)


def let_pass(**time):
    def earlier(*fields):
        return {field: F(field) - timedelta(**time) for field in fields}

    Alert.objects.update(**earlier("created_at", "seen_at"))
    Delivery.objects.update(**earlier("created_at", "due_at"))


def test_a_file_alerts_by_itself_once_and_its_undo_takes_that_back(
    reviews, api, inbox, monkeypatch
):
    api.post("/api/v1/topics/", {"q": "late delivery", "name": "Late"})
    analyse()
    earlier = {alert["kind"]: alert for alert in listed(api, "alerts/")}
    assert (len(earlier), "kettle" in earlier["issue"]["subject"].lower()) == (2, True)
    assert len(inbox()) == 2

    # As in a large workspace, where other analyses rest for long. A recount of topics is due.
    monkeypatch.setattr(schedule, "PAUSE", timedelta(hours=1))
    reviews.runs.update(created_at=timezone.now() - schedule.TRENDS_PAUSE)
    before = reviews.runs.latest("id").pk
    job = todays_file(reviews, LATE)
    analyse()
    assert reviews.runs.filter(pk__gt=before).earliest("id").kind == "trends"
    late, _, _ = listed(api, "alerts/")
    assert (late["kind"], late["subject"]) == ("spike", "Late")
    assert len(listed(api, f"alerts/{late['id']}/feedback/")) == late["size"] >= 30
    assert inbox()[2:] == inbox("spike")[1:] == inbox("match") == ["Spike: Late"]
    assert len(inbox("issue")) == 1
    assert api.patch(f"/api/v1/alerts/{late['id']}/", {"dismissed": True}).json()["dismissed"]

    monkeypatch.setattr(schedule, "PAUSE", timedelta(0))
    api.post("/api/v1/theme-runs/")
    api.post("/api/v1/trend-runs/")
    analyse()
    assert (reviews.alerts.count(), len(inbox())) == (3, 3)
    undone(job)
    assert [alert["id"] for alert in listed(api, "alerts/")] == [a["id"] for a in earlier.values()]


def test_a_new_issue_soon_becomes_a_theme_and_keeps_its_one_alert(reviews, monkeypatch):
    analyse()
    monkeypatch.setattr(schedule, "PAUSE", timedelta(0))
    monkeypatch.setattr(schedule, "PAUSE_A_RECORD", timedelta(0))
    monkeypatch.setattr(schedule, "DRIFT", 100)
    theme_runs = reviews.runs.filter(kind="themes")
    runs_before, alerts_before = theme_runs.count(), reviews.alerts.count()
    last_theme = reviews.themes.latest("id").pk
    todays_file(reviews, NEW)
    analyse()
    alert = reviews.alerts.latest("id")
    assert (alert.kind, theme_runs.count()) == ("issue", runs_before + 1)
    assert reviews.themes.filter(pk__gt=last_theme, mentions__feedback__alerts=alert).exists()
    store(reviews, "One more remark")
    analyse()
    assert (reviews.alerts.latest("id"), reviews.alerts.count()) == (alert, alerts_before + 1)
    assert theme_runs.count() == runs_before + 1


def test_an_alert_says_when_its_figures_are_not_its_themes(workspace):
    records = notes(workspace, 12)
    theme = workspace.themes.create(found_label="Cold")
    for pk in records[:8].tolist():
        theme.mentions.create(feedback_id=pk, start=0, end=4, fit=1)
    spike(theme, records[:6])
    assert summaries.of(workspace.alerts.get()).endswith("not of the whole theme.")
    spike(theme, records[:8])
    assert summaries.of(workspace.alerts.get()).endswith("would be usual.")
    spike(theme, records)
    assert summaries.of(workspace.alerts.get()).endswith("and include 4 from other themes.")


def test_old_history_raises_none_but_tells_what_is_known(reviews, api):
    reviews.feedback.update(submitted_at=F("submitted_at") - timedelta(400))
    api.post("/api/v1/topics/", {"q": "charged twice"})
    analyse()
    assert listed(api, "issues/")
    run_import(reviews, f"text,date\n{TWICE},2025-01-15\n{TWICE}!,")
    analyse()
    assert not reviews.alerts.exists()

    [record] = store(reviews, TWICE)
    analyse()
    api.patch(f"/api/v1/feedback/{record.pk}/", {"text": TWICE + "."})
    job = todays_file(reviews, LATE)
    analyse()
    todays_file(reviews, NEW)
    analyse()
    new, late, matched = listed(api, "alerts/")
    assert [each["kind"] for each in [new, late, matched]] == ["issue", "spike", "match"]
    assert (new["size"], matched["size"]) == (len(NEW), 1)
    assert any(new["subject"].lower() in text.lower() for text in NEW)

    reviews.themes.filter(mentions__feedback__imported_by=job).update(is_hidden=True)
    reviews.alerts.all().delete()
    api.post("/api/v1/trend-runs/")
    analyse()
    assert not reviews.alerts.filter(records__imported_by=job).exists()


def test_a_run_of_matches_is_one_alert_with_one_message(workspace, inbox):
    cold, food = (workspace.topics.create(name=name, query=name) for name in ["Cold", "Food"])
    records = notes(workspace, 50)
    for n in range(12):
        match(cold, records[n : n + 1])
        if n % 3 == 1:
            match(food, records[n : n + 1])
        if n > 5:
            spike(workspace.themes.get_or_create(found_label="Tepid")[0], records[: n + 1])
        assert inbox() == ["New match: Cold"]
        let_pass(seconds=4)
    alert = workspace.alerts.get()
    assert (str(alert), alert.size, alert.records.count()) == ("Spike: Cold", 12, 12)
    assert alert.summary.endswith("Also matches: Food.")
    assert (inbox("spike"), inbox("issue")) == (["Spike: Cold"], [])

    match(cold, records[12:49])
    assert len(inbox()) == 1
    let_pass(hours=1)
    assert inbox()[1:] == ["Spike: Cold (still growing)"]
    let_pass(days=1)
    match(cold, records[49:])
    assert (workspace.alerts.count(), len(inbox())) == (2, 3)


def test_a_surge_ends_though_its_topic_has_matches_every_day(workspace, inbox):
    cold, records = workspace.topics.create(name="Cold", query="cold"), notes(workspace, 22)
    spike(cold, records[:20])
    for n in [20, 21]:
        assert inbox() == ["Spike: Cold"]
        let_pass(hours=13)
        match(cold, records[n : n + 1])
    assert inbox() == ["Spike: Cold", "New match: Cold"]


def test_a_follow_up_is_dropped_if_its_alert_is_dismissed_while_it_waits(workspace, inbox):
    theme, records = workspace.themes.create(found_label="Cold"), notes(workspace, 30)
    for size in [5, 30]:
        spike(theme, records[:size])
        assert inbox() == ["Spike: Cold"]
    assert Delivery.objects.filter(is_follow_up=True).exists()
    workspace.alerts.update(is_dismissed=True)
    let_pass(hours=1)
    assert inbox() == ["Spike: Cold"]


def test_a_surge_takes_in_its_matches_but_does_not_hide_behind_a_stray_one(workspace, inbox):
    cold, late = (workspace.topics.create(name=name, query=name) for name in ["Cold", "Late"])
    theme, records = workspace.themes.create(found_label="Bad deliveries"), notes(workspace, 61)
    match(cold, records[:1])
    assert inbox() == ["New match: Cold"]
    match(cold, records[1:26])
    match(late, records[26:36])
    assert len(inbox()) == 1
    spike(theme, records)
    assert inbox()[1:] == inbox("match")[1:] == inbox("spike") == ["Spike: Bad deliveries"]
    assert sorted(workspace.alerts.values_list("size", flat=True)) == [1, 61]

    theme.delete()
    workspace.channels.create(kind="email", address="later@example.com", events=["spike"])
    spike(workspace.themes.create(found_label="Found again"), records[1:])
    assert (workspace.alerts.latest("id").subject, len(inbox())) == ("Found again", 2)
    assert inbox("later") == []


def test_an_alert_counts_what_its_link_opens_and_goes_with_its_records(workspace, inbox, api):
    records = notes(workspace, 10_010)
    spike(workspace.themes.create(found_label="Cold"), records)
    erasure.erase(workspace, records[:5].tolist())
    [alert] = listed(api, "alerts/")
    assert alert["size"] == workspace.feedback.filter(alerts=alert["id"]).count() == 10_005

    match(workspace.topics.create(name="Late", query="late"), few := notes(workspace, 2))
    erasure.erase(workspace, few.tolist())
    assert (workspace.alerts.count(), inbox()) == (1, ["Spike: Cold"])


@pytest.mark.parametrize("seed", range(3))
def test_a_surge_is_found_among_statements_and_chance_gives_none(seed):
    chance = np.random.default_rng(seed)
    records = np.repeat(np.arange(900), chance.integers(1, 3, 900))
    subjects = chance.integers(30, size=len(records))
    planted = np.flatnonzero(np.diff(records, prepend=-1))[-25:]
    subjects[planted] = 0
    points = chance.normal(size=(30, 24))[subjects] + chance.normal(0, 0.6, (len(records), 24))
    vectors = neighbours.centred(points.astype(np.float32), np.zeros(24, np.float32))
    graph = surges.Graph(records, vectors, np.zeros(len(records), bool))
    periods = np.arange(900) // 100
    found = graph.surges(periods, 5e-5)
    assert np.isin(planted, found[0].statements).mean() >= 0.9
    assert all((subjects[each.statements] == 0).mean() > 0.7 for each in found)
    assert graph.surges(chance.permutation(periods), 5e-6) == []
