"""Dated events, and the figures before and after them."""

import re
from datetime import timedelta
from html import unescape

import numpy as np
import pytest
from django.utils import timezone

from insights.algorithms import changes
from insights.trends import events, series
from tests.dated import at, counted, fill, put_in, selected
from tests.helpers import listed, make_workspace

FIX = at("2024-05-01")


@pytest.fixture
def workspace(db):
    return make_workspace("shop")


def test_editors_add_change_and_delete_events(workspace, api, api_as, log_in, monkeypatch):
    topic = workspace.topics.create(name="Late", query="late")
    foreign = make_workspace("other").topics.create(name="Late", query="late")
    good = {"date": "2024-05-01", "name": "Release 4.2"}
    for bad in [{"date": "May"}, {"date": "9999-12-31"}, {"name": " "}, {"topic": foreign.pk}]:
        response = api.post("/api/v1/events/", good | bad, "json")
        assert (response.status_code, list(response.json())) == (400, list(bad))
    assert api_as("viewer").post("/api/v1/events/", good, "json").status_code == 403
    made = api.post("/api/v1/events/", good, "json").json()
    address = f"/api/v1/events/{made['id']}/"
    assert api.patch(address, {"topic": topic.pk}, "json").json() == made | {"topic": topic.pk}

    client, page = log_in("editor"), "/w/shop/trends/events/"
    client.post(page, {"event": made["id"], "date": "2024-05-02", "name": "<b>Fix", "topic": ""})
    assert listed(api, "events/") == [made | {"date": "2024-05-02", "name": "<b>Fix"}]
    assert "&lt;b&gt;Fix" in client.get(page).text
    assert client.post(page, good | {"back": "//a.example/"}).url == page
    assert client.post(page, good | {"back": "/w/shop/trends/"}).url == "/w/shop/trends/"
    monkeypatch.setattr(events, "MAX_EVENTS", 3)
    assert api.post("/api/v1/events/", good, "json").status_code == 409
    client.post(page, {"delete": workspace.events.latest("id").pk})
    assert api.delete(address).status_code == 204
    assert workspace.events.count() == 1


def test_before_and_after_a_fix_opens_exactly_its_records(workspace, api, log_in):
    days = [FIX + timedelta(n // 5) for n in range(-200, 200)]
    records = fill(workspace, days, rating=[1, 5, 4, None, 5], source=["app"])
    theme = put_in(workspace, [*records[:200:5], *records[3:200:5], *records[201::25]])
    topic = workspace.topics.create(name="Cold", query="cold", theme=theme)
    workspace.events.create(date=FIX.date(), name="New bags", topic=topic)
    workspace.events.create(date=FIX.date() - timedelta(20), name="Release")

    assert [each["name"] for each in api.get("/api/v1/trends/").json()["events"]] == ["Release"]
    for group in [{"theme": theme.pk}, {"topic": topic.pk}]:
        fix, release = api.get("/api/v1/trends/", group).json()["events"]
        assert (fix["days"], fix["verdict"], fix["rating_verdict"]) == (28, "fell", "rose")
        assert (fix["before"]["count"], fix["before"]["share"]) == (56, 0.4)
        assert (fix["after"]["start"], fix["after"]["end"]) == ("2024-05-01", "2024-05-28")
        assert (release["days"], release["verdict"]) == (14, "no_clear_change")

    client = log_in("editor")
    for query in [f"theme={theme.pk}&source=app", "rating_max=4&since=2024-04-08", ""]:
        page = client.get(f"/w/shop/trends/?{query}").text
        assert page.count('class="flag"') >= 2
        numbers = re.findall(r'href="([^"]+)">(\d+)</a>', page.partition("Before and after")[2])
        assert len(numbers) >= 4
        assert [counted(workspace, unescape(a)) for a, _ in numbers] == [int(n) for _, n in numbers]


def test_it_is_too_early_to_tell_unless_the_change_is_plain(workspace):
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    records = fill(workspace, [today - timedelta(n // 6) for n in range(240)])
    crashes = put_in(workspace, [*records[:30], *records[30::30]])
    for back in [-3, 0, 4]:
        workspace.events.create(date=today.date() - timedelta(back), name="Release")

    def verdicts(query):
        return [(e.days, e.verdict) for e in series.compute(selected(workspace, query)).effects]

    assert verdicts("") == [(0, "too_early"), (0, "too_early"), (4, "too_early")]
    assert verdicts(f"theme={crashes.pk}")[-1] == (4, "rose")


def test_chance_seldom_passes_for_a_change_even_when_days_swing():
    chance, found = np.random.default_rng(0), []
    for _ in range(200):
        totals = chance.poisson(chance.gamma(5, 20, (2, 28)))
        counts = chance.binomial(totals, chance.beta(3, 27, (2, 28)))
        first, second = chance.choice([1.0, 4, 5], (2, 30))
        found.append(
            [
                changes.daily_count_p_value(totals),
                changes.daily_share_p_value(counts, totals),
                changes.mean_p_value(first, second),
            ]
        )
    assert ((np.array(found) < 0.05).mean(axis=0) <= 0.08).all()
    assert changes.daily_count_p_value(totals * [[1], [2]]) < 0.01
    assert changes.daily_share_p_value(counts * [[1], [2]], totals) < 0.01
