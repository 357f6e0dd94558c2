from datetime import UTC, datetime, timedelta

import numpy as np
from django.utils import timezone

from insights.algorithms import anomalies
from insights.trends import subjects
from tests.helpers import FIVE, add, listed, store


def test_each_bar_counts_exactly_the_records_that_its_link_leads_to(workspace, api, settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    start = datetime(2026, 3, 1, 18, 30, tzinfo=UTC)
    add(
        workspace,
        FIVE[0],
        *(
            {"text": FIVE[n % 5], "submitted_at": start + timedelta(hours=12 * n)}
            for n in range(90)
        ),
    )
    for interval in ["day", "week", "month"]:
        series = api.get("/api/v1/trends/", {"q": "slow delivery", "interval": interval}).json()
        assert (series["count"], series["undated"]) == (19, 1)
        assert sum(point["total"] for point in series["points"]) == 90
        for point in series["points"][:8]:
            days = {"since": point["start"], "until": point["end"]}
            assert point["total"] == len(listed(api, "feedback/", **days))
            assert point["count"] == len(
                listed(api, "search/", q="slow delivery", top_k=99, **days)
            )


def test_a_spike_is_judged_against_total_volume():
    totals = np.array([1000] * 8 + [3000])
    steady, surge, swinging = [20] * 8 + [60], [20] * 8 + [130], [2, 60] * 4 + [180]
    assert anomalies.spikes(np.array([steady, surge, swinging]), totals).tolist() == [
        False,
        True,
        False,
    ]
    chance = np.random.default_rng(0)
    quiet = chance.multinomial(1000, np.full(80, 1 / 80), (200, 9))
    assert sum(anomalies.spikes(weeks.T, weeks.sum(axis=1)).any() for weeks in quiet) <= 20


def test_the_samples_new_fault_is_found_and_a_comparison_shows_what_grew(analysed, api):
    [kettle] = [issue for issue in listed(api, "issues/") if "kettle" in issue["label"].lower()]
    assert len(listed(api, f"issues/{kettle['id']}/feedback/")) == kettle["size"] >= 8
    cut = timezone.localdate() - timedelta(14)
    sides = {"a.until": cut, "b.since": cut + timedelta(1)}
    comparison = api.get("/api/v1/trends/compare/", sides).json()
    assert comparison["a"] + comparison["b"] == 325
    first = comparison["results"][0]
    assert (first["clear"], first["share_b"] > first["share_a"]) == (True, True)
    assert first["b"] == len(listed(api, "feedback/", theme=first["id"], since=sides["b.since"]))


def test_near_duplicates_are_collapsed_on_request(workspace, api, log_in):
    now = timezone.now()
    texts = [*FIVE, FIVE[0], FIVE[0].lower() + "!", "The parcel took ages and the box was wet"]
    add(workspace, *({"text": text, "submitted_at": now} for text in texts))
    whole, folded = (
        api.get("/api/v1/search/", {"q": "parcel", "collapse": c}).json() for c in ["false", "true"]
    )
    assert (whole["count"], folded["count"]) == (4, 2)
    assert sorted(result["duplicates"] for result in folded["results"]) == [0, 2]
    assert api.get("/api/v1/trends/", {"collapse": "true"}).json()["points"][0]["count"] == 6
    assert "and 2 near-duplicates" in log_in("viewer").get("/w/shop/search/?collapse=true").text


def test_figures_follow_every_change(workspace, api):
    def ratings():
        return subjects.Breakdown.for_workspace(workspace).facts.ratings.tolist()

    first, second = store(workspace, {"text": "Late", "rating": 1}, {"text": "Fine", "rating": 4})
    assert ratings() == [1, 4]
    api.patch(f"/api/v1/feedback/{second.pk}/", {"rating": 5})
    assert ratings() == [1, 5]
    api.delete(f"/api/v1/feedback/{first.pk}/")
    assert ratings() == [5]
