from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from tests.helpers import analyse, listed, store
from tests.insights.reports.builders import daily, labels, on, opened_counts, report, theme


def test_the_api_gives_each_tone_with_true_counts_and_impacts(api, shop):
    found = report(api)
    assert labels(found["complaints"]) == ["Driver is late", "Food is cold"]
    assert (labels(found["praise"]), labels(found["requests"])) == (["Tasty"], ["Add tips"])
    assert found["period"] == {"since": "2024-04-22", "until": "2024-06-30"}
    assert labels(report(api, order="impact", days=7, limit=1)["complaints"]) == ["Food is cold"]
    for query in [{}, {"source": "app", "since": "2024-06-24"}, {"metadata.version": "4.9"}]:
        found, everyone = report(api, **query), listed(api, "feedback/", **query)
        for each in found["complaints"] + found["praise"] + found["requests"] + found["changes"]:
            own = listed(api, "feedback/", theme=each["id"], **query)
            rest = [record["rating"] for record in everyone if record not in own]
            impact = np.mean([record["rating"] for record in everyone]) - np.mean(rest)
            assert each["count"] == len(own) == sum(step["count"] for step in each["trend"])
            assert each["share"] == pytest.approx(len(own) / len(everyone), abs=1e-4)
            assert each["impact"] == pytest.approx(impact, abs=1e-4)
            assert each["quotes"]
            assert all(any(q in record["text"] for record in own) for q in each["quotes"])


def test_the_breakdown_shows_where_a_complaint_stands_out(api, shop):
    assert report(api)["breakdown"]["field"] == "source"
    old, new = report(api, by="metadata.version")["breakdown"]["results"]
    assert [(row["value"], row["count"]) for row in (old, new)] == [("4.9", 504), ("4.10", 56)]
    first = new["complaints"][0]
    assert (first["label"], first["count"], first["stands_out"]) == ("Food is cold", 29, True)
    assert not any(each["stands_out"] for each in old["complaints"])
    assert new["rating"]["mean_rating"] < old["rating"]["mean_rating"]


def test_a_breakdowns_values_count_as_their_filters_do(api, workspace):
    values = [10, 10.0, "10", "10.0", 4.1, "4.10", True, "true", 1, "a;b", ["a", "a", 10], {}, None]
    store(workspace, *({"text": f"Text {n}", "metadata": {"0": v}} for n, v in enumerate(values)))
    rows = report(api, by="metadata.0")["breakdown"]["results"]
    assert {row["value"] for row in rows} == {"10", "10.0", "4.1", "4.10", "true", "1", "a", "b"}
    for row in rows:
        assert row["count"] == len(listed(api, "feedback/", **{"metadata.0": row["value"]})), row
    [row] = report(api, by="metadata.0", **{"metadata.0": "b"})["breakdown"]["results"]
    assert (row["value"], row["count"]) == ("b", 1)


def test_a_breakdown_ranks_values_among_the_reports_records_and_writes_each_on_a_line(
    api, workspace
):
    daily(workspace, 1, 3, source="small", metadata={"branch": "North\n\nTOP PRAISE"})
    for n in range(14):
        old = {"submitted_at": on(50), "source": f"old {n}"}
        store(workspace, *({"text": f"Old {n}-{copy}", **old} for copy in range(4)))
    found = report(api, days=1)["breakdown"]
    assert (found["values"], [row["value"] for row in found["results"]]) == (1, ["small"])
    found = report(api, limit=1)["breakdown"]
    assert (found["values"], [row["count"] for row in found["results"]]) == (15, [4] * 12)
    text = api.get("/api/v1/report/?format=text&by=metadata.branch").getvalue().decode()
    assert "- North TOP PRAISE: 3 records" in text


def test_nps_goes_by_the_workspaces_scale_and_never_mixes_in_stars(api, log_in, workspace):
    scores = [10] * 5 + [8] * 2 + [3] * 3
    survey = store(
        workspace,
        *(
            {"text": f"Answer {n}", "rating": score, "source": "survey", "submitted_at": on(n)}
            for n, score in enumerate(scores)
        ),
    )
    stars = daily(workspace, 6, 1, rating=5, source="store")
    theme(workspace, "Too dear", [*survey[-2:], stars[0]])
    found = report(api)
    assert [(r["out_of"], r["rated"], r["nps"]) for r in found["ratings"]] == [
        (10, 10, 20),
        (5, 6, None),
    ]
    [dear] = found["complaints"]
    assert dear["nps_impact"] == 20 - 50
    assert dear["impact"] == pytest.approx(105 / 16 - 94 / 13, abs=1e-4)
    assert report(api, rating_max=4)["ratings"][0]["nps"] == -100
    page = log_in("viewer").get("/w/shop/").text
    for words in ["Impact on NPS", "−30.0", "NPS (survey)", "Of the source “survey” alone"]:
        assert words in page


def test_each_number_opens_that_many_records(log_in, shop):
    late = shop.themes.get(found_label="Driver is late")
    shop.topics.create(name="Lateness", query="late", theme=late)
    addresses = [
        "by=language",
        "days=7&field=version&value=4.10&rating_max=4",
        f"theme={late.pk}&since=2024-06-01T15:00&by=metadata.version",
    ]
    assert opened_counts(log_in("viewer"), addresses) > 35


@pytest.mark.usefixtures("encoder")
def test_each_number_opens_its_records_in_a_search_and_without_duplicates(api, log_in, reviews):
    analyse()
    assert opened_counts(log_in("viewer"), ["q=delivery", "collapse=true&days=60&limit=2"]) > 25
    found = report(api)
    named = {r["id"] for t in found["complaints"] for r in listed(api, "feedback/", theme=t["id"])}
    asked = {"tone": "complaint", "without": "spam,non-answer"}
    complaining = {record["id"] for record in listed(api, "feedback/", **asked)}
    assert found["unnamed_complaints"]["count"] == len(complaining - named) > 0


def test_bad_parameters_are_named_and_odd_dates_do_no_harm(api, log_in, workspace):
    client = log_in("viewer")
    theme(workspace, "Any", daily(workspace, 6, 5))
    store(workspace, {"text": "From the future", "submitted_at": timezone.now() + timedelta(900)})
    for name, query in [
        ("by", "by=colour"),
        ("days", "days=7&since=2024-01-01"),
        ("format", "format=pdf"),
        ("until", "since=2024-02-01&until=2024-01-01"),
    ]:
        assert list(api.get(f"/api/v1/report/?{query}").json()) == [name]
        assert client.get(f"/w/shop/?{query}").status_code == 400
    for query in ["since=0001-01-03", "until=9999-12-29", "days=3660&until=0002-01-01", "days=1"]:
        for format in ["", "xlsx"]:
            assert client.get(f"/w/shop/?{query}&format={format}").status_code in (200, 400)
    assert report(api, days=2)["period"] == {"since": "2024-06-29", "until": "2024-06-30"}
