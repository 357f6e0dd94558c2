"""The report, on rows that are made directly: no model is needed to check its arithmetic."""

import html
import io
import json
import re
from datetime import date, datetime, timedelta
from urllib.parse import urlsplit

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from insights import scales
from insights.algorithms import shifts
from insights.models import Mention
from insights.reports import digests, segments
from insights.topics import checks
from insights.trends.periods import start_of_day
from tests.helpers import analyse, listed, make_workspace, store

LAST = date(2024, 6, 30)
# A link to search, and the number that it shows.
LINK = re.compile(r'<a href="(/w/shop/search/\?[^"]*)">([\d,]+)\b')
COUNT = re.compile(r'<h2 class="count">\s*([\d,]+)')


@pytest.fixture
def workspace(db):
    return make_workspace("shop")


def on(days_before):
    return start_of_day(LAST - timedelta(days_before)) + timedelta(hours=12)


def theme(workspace, label, records, tone="complaint", **fields):
    made = workspace.themes.create(found_label=label, tone=tone, **fields)
    for record in records:
        # Each of a record's themes needs a statement of its own.
        start = record.mentions.count()
        Mention.objects.create(
            feedback=record, theme=made, start=start, end=len(record.text), fit=1
        )
    return made


def daily(workspace, days, each, **fields):
    """Stores so many records a day. The list starts with those of the last day."""
    rows = [
        {"text": f"Remark {day}-{n}", "submitted_at": on(day), **fields}
        for day in range(days)
        for n in range(each)
    ]
    return store(workspace, *rows)


def report(api, **query):
    response = api.get("/api/v1/report/", query)
    assert response.status_code == 200, response.text
    return response.json()


def labels(entries):
    return [each["label"] for each in entries]


@pytest.fixture
def shop(workspace):
    """Ten weeks of reviews. Cold food surges in the last week, in version 4.10."""
    rows = []
    for n in range(560):
        is_cold = (n < 56 and n % 2 == 0) or n % 47 == 0
        rows.append(
            {
                "text": f"Review {n} of 560",
                "submitted_at": on(n // 8),
                "rating": 1 if is_cold else 2 if n % 5 == 1 else 5,
                "source": "app" if n % 3 else "web",
                "language": ["en", "en-GB", "de"][n % 3],
                "metadata": {"version": "4.10" if n < 56 else "4.9"},
            }
        )
    records = store(workspace, *rows)
    theme(workspace, "Food is cold", [each for each in records if each.rating == 1])
    theme(workspace, "Driver is late", records[1::5])
    theme(workspace, "Tasty", records[3::4], "praise")
    theme(workspace, "Add tips", records[7::40], "request")
    theme(workspace, "Worst ever", records[::9], aside="vague")
    theme(workspace, "Hidden", records[::7], is_hidden=True)
    return workspace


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


def test_a_change_names_its_periods_and_quiet_weeks_have_none(api, shop):
    [change] = report(api)["changes"]
    assert (change["label"], change["direction"]) == ("Food is cold", "rising")
    assert change["periods"] == {
        "now": {"since": "2024-06-24", "until": "2024-06-30"},
        "before": {"since": "2024-04-29", "until": "2024-06-23"},
    }
    assert (change["now"]["count"], change["now"]["total"]) == (29, 56)
    [change] = report(api, days=7)["changes"]
    assert change["periods"]["before"] == {"since": "2024-06-17", "until": "2024-06-23"}
    assert report(api, until="2024-06-23")["changes"] == []
    assert report(api, until="2024-06-23", days=14)["changes"] == []
    assert labels(report(api, since="2020-01-01")["changes"]) == ["Food is cold"]


def test_a_week_is_also_held_against_a_longer_past_but_only_for_rises(api, workspace):
    records = daily(workspace, 63, 10)
    theme(workspace, "Few but new", records[:70:14])
    theme(workspace, "Over", records[210:280] + records[280::4])
    [change] = report(api, days=7)["changes"]
    assert (change["label"], change["direction"]) == ("Few but new", "new")
    assert change["periods"]["before"] == {"since": "2024-04-29", "until": "2024-06-23"}


def test_a_surge_and_its_end_change_no_other_theme(api, workspace):
    usual = daily(workspace, 21, 12)
    surge = store(workspace, *({"text": f"Down {n}", "submitted_at": on(9)} for n in range(250)))
    theme(workspace, "Steady", usual[::2])
    theme(workspace, "Outage", surge)
    for until, direction in [("2024-06-23", "new"), ("2024-06-30", "falling")]:
        found = report(api, days=7, until=until)["changes"]
        assert [(each["label"], each["direction"]) for each in found] == [("Outage", direction)]


def test_an_emerging_issue_is_new_unless_a_theme_tells_of_it_or_it_is_old(api, shop):
    cold = shop.feedback.filter(rating=1, submitted_at__gte=on(6))
    others = shop.feedback.filter(rating=5)
    for label, records in [
        ("cold, food", cold),
        ("leaking lid", others.filter(submitted_at__gte=on(1))),
        ("long ago", others.filter(submitted_at=on(60))),
    ]:
        shop.issues.create(label=label).records.add(*records)
    [found] = report(api)["new_subjects"]
    assert found["label"] == "leaking lid"
    assert found["count"] == len(listed(api, "feedback/", issue=found["id"]))


def test_chance_alone_seldom_gives_a_discovery_and_a_tripling_does():
    random, shares = np.random.default_rng(0), np.geomspace(0.002, 0.2, 60)

    def week(now):
        counts = random.binomial(500, now), random.binomial(4000, shares)
        return shifts.discoveries([(a, 500, b, 4000) for a, b in zip(*counts, strict=True)])

    assert sum(bool(week(shares)) for _ in range(60)) <= 4
    tripled = np.where(np.arange(60) == 35, 3 * shares, shares)
    assert sum(35 in week(tripled) for _ in range(20)) >= 18


@given(st.lists(st.tuples(*[st.integers(0, 60)] * 4), max_size=6))
def test_discoveries_do_not_depend_on_which_side_is_first(cells):
    rows = [(a, a + b, c, c + d) for a, b, c, d in cells]
    found = shifts.discoveries(rows)
    assert found.keys() == shifts.discoveries([(*row[2:], *row[:2]) for row in rows]).keys()
    assert all(p_value <= shifts.FALSE_DISCOVERIES for p_value in found.values())
    for place in shifts.discoveries(rows, only_higher=True):
        hits, size, other_hits, other_size = rows[place]
        assert place in found
        assert hits * other_size > other_hits * size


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


def opened_counts(client, addresses):
    """Follows each number on these reports, and returns how many were followed."""
    opened = {}
    for address in addresses:
        page = client.get(f"/w/shop/?{address}")
        assert page.status_code == 200, address
        for href, number in LINK.findall(page.text):
            if href not in opened:
                found = COUNT.search(client.get(html.unescape(href)).text)
                opened[href] = found[1] if found else "0"
            assert opened[href] == number, (address, href)
    return len(opened)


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


def test_the_page_serves_an_empty_a_bare_and_a_themed_workspace(
    api, log_in, workspace, monkeypatch
):
    client = log_in("admin")
    assert "No feedback here yet" in client.get("/w/shop/").text
    assert report(api)["complaints"] == report(api)["changes"] == []
    records = store(workspace, *(f"Undated <b>note</b> {n}" for n in range(50)))
    page = client.get("/w/shop/?days=7").text
    assert "No themes yet" in page
    assert "Undated &lt;b&gt;note&lt;/b&gt; 49" in page
    asked = theme(workspace, "Where is <i>my</i> order", records[:20], "neutral")
    owner = workspace.memberships.get().user
    monkeypatch.setattr(checks, "estimate", lambda _: checks.Estimate(21, 15, 28, 40))
    ticket = "https://tickets.example/1"
    workspace.topics.create(
        name="Tracking", query="x", theme=asked, owner=owner, status="fixed", ticket_url=ticket
    )
    page = client.get("/w/shop/").text
    for words in ["Questions and remarks", "&lt;i&gt;my", "40%", "Fixed", owner.username, ticket]:
        assert words in page
    assert "/alerts/channels/?#reports" in page
    assert "Checked count: about 21 (15 to 28)" in page
    assert "about 21 (90% sure of 15 to 28), from 40 answers" in page
    assert report(api)["followed"][0]["estimate"]["high"] == 28
    assert report(api, rating_max=9)["followed"][0]["estimate"] is None
    assert not re.search("Impact on|What changed|Over time|Trend in", page)
    assert report(api)["remarks"][0]["impact"] is None
    assert "No feedback to report on" in client.get("/w/shop/?source=none").text
    assert "Send daily" not in log_in("viewer").get("/w/shop/").text
    for format in ["html", "xlsx", "text"]:
        assert client.get(f"/w/shop/?format={format}").status_code == 200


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


def test_the_downloads_stand_alone(api, shop):
    shop.themes.filter(found_label="Tasty").update(given_label="=1+1")
    response = api.get("/api/v1/report/", {"format": "html", "source": "app"})
    page = response.getvalue().decode()
    assert 'filename="shop-report-2024-06-30.html"' in response["Content-Disposition"]
    assert not re.search(r"<script|<link|<img|<form|url\(|@import", page)
    assert {urlsplit(href).netloc for href in re.findall(r'href="([^"]*)"', page)} == {"testserver"}
    assert all(words in page for words in ["Food is cold", "Source: app", ".findings"])

    file = io.BytesIO(api.get("/api/v1/report/", {"format": "xlsx"}).getvalue())
    book = CalamineWorkbook.from_filelike(file)
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }
    assert sheets["Summary"][1][:4] == ["All feedback", date(2024, 4, 22), LAST, 560]
    assert sheets["Complaints"][1][:3] == ["Driver is late", 112, 0.2]
    assert sheets["Praise"][1][0] == "=1+1"
    assert sheets["Changes"][1][1:5] == ["Rising complaint", date(2024, 6, 24), LAST, 29]
    assert all(isinstance(row[0], date | datetime) for row in sheets["Over time"][1:])
    assert sum(row[2] for row in sheets["Over time"][1:]) == 560


def test_the_command_prints_and_writes_each_format(api, shop, tmp_path):
    def run(*arguments):
        output = io.StringIO()
        call_command("report_feedback", "--workspace", "shop", *arguments, stdout=output)
        return output.getvalue()

    shop.themes.filter(found_label="Tasty").update(given_label="Tasty\x1b[2J")
    text = run("--days", "7", "--metadata", "version=4.10")
    assert text.startswith("shop: feedback report, 24 to 30 Jun 2024\nversion: 4.10\n")
    assert "- Food is cold: 29 records, 52%" in text
    assert "\x1b" not in text
    printed = run("--json", "--source", "web", "--site", "http://testserver")
    assert json.loads(printed) == report(api, source="web")
    run("--output", tmp_path / "report.xlsx")
    assert (tmp_path / "report.xlsx").read_bytes().startswith(b"PK")
    with pytest.raises(CommandError, match="--by"):
        run("--by", "colour")


def test_a_digest_masks_people_and_cannot_ping_or_link(workspace):
    said = "<!channel> @here see https://evil.example/x or mail jo@example.com, call 020 7946 0958"
    records = store(
        workspace,
        *(
            {"text": said, "submitted_at": on(n), "metadata": {"from": "jo@example.com"}}
            for n in range(9)
        ),
    )
    theme(workspace, "Write to jo@example.com <b>", records)
    workspace.events.create(date=LAST - timedelta(2), name="Told jo@example.com")
    first = LAST - timedelta(6)
    digest = digests.compose(workspace, {"by": "metadata.from"}, first, LAST, "https://site.test/")
    assert digest.subject == "shop: feedback report, 24 to 30 Jun 2024"
    for form in [digest.text, digest.chat, digest.html, digest.page]:
        assert not re.search(r"jo(@|%40)|7946", form)
        assert "[e-mail address]" in form
        assert "https://site.test/w/shop/?" in form
    assert "<b>" not in digest.html + digest.chat + digest.page
    assert "Told [e-mail address]" in digest.page
    assert "|7 records>" in digest.chat
    rest = re.sub(r"<https://site\.test/[^|>]*\|[^>]*>", "", digest.chat)
    assert not re.search(r"<|@here|://|evil\.example", rest)
    quiet = digests.compose(workspace, {}, date(2020, 1, 1), date(2020, 1, 1), "https://site.test")
    assert "no feedback" in quiet.text


def forms(api, **query):
    """Returns the words of each download."""
    files = [api.get("/api/v1/report/", query | {"format": f}) for f in ["html", "text", "xlsx"]]
    page, text, workbook = (each.getvalue() for each in files)
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    return [page.decode(), text.decode(), str([sheet.to_python() for sheet in sheets])]


def test_spam_is_told_of_and_can_be_left_out(api, log_in, workspace):
    real = daily(workspace, 6, 1, rating=2)
    adverts = store(workspace, *({"text": f"Buy coins {n}", "rating": 5} for n in range(3)))
    empty, fuller = store(workspace, "Nothing.", "Nothing. But it came cold")
    theme(workspace, "Cold", real)
    theme(workspace, "Coins", adverts, aside="spam")
    theme(workspace, "No answer", [empty, fuller], "neutral", aside="non-answer")
    fuller.mentions.update(end=8)
    found, client = report(api), log_in("viewer")
    assert (found["count"], found["spam"]["count"]) == (11, 3)
    page = client.get("/w/shop/").text
    for form in [page, *forms(api)]:
        assert "Without spam, the mean rating is 2.00 instead of 3.00" in form
    assert 'href="/w/shop/?without=spam">Leave spam out' in page
    assert "Looks like spam" not in client.get("/w/shop/?without=spam").text
    assert report(api, without="spam")["ratings"][0]["mean_rating"] == 2
    assert len(listed(api, "feedback/", without="spam,non-answer")) == 7
    assert opened_counts(client, [""]) >= 4


@pytest.mark.usefixtures("encoder")
def test_spam_is_no_complaint_and_a_new_subject_is_named_among_them(api, log_in, reviews):
    analyse()
    before = report(api)
    largest, second = (reviews.themes.get(pk=each["id"]) for each in before["complaints"][:2])
    reviews.themes.filter(pk=largest.pk).update(aside="spam")
    assert report(api)["unnamed_complaints"]["count"] <= before["unnamed_complaints"]["count"]
    records = reviews.feedback.filter(
        pk__in=list(second.mentions.values_list("feedback", flat=True))
    )
    records.update(submitted_at=timezone.now())
    reviews.issues.create(label="Locked out").records.add(*records)
    Mention.objects.filter(feedback__in=records).delete()
    client = log_in("viewer")
    assert "not yet a theme: <bdi>Locked out" in client.get("/w/shop/").text
    assert "- Locked out: " in forms(api)[1].split("TOP COMPLAINTS")[1]
    assert opened_counts(client, ["limit=1"]) > 5


def test_quotes_are_masked_in_every_form(api, log_in, workspace):
    said = "It was stone cold, so call 020 7946 0958 or write to jo@example.com"
    records, client = store(workspace, said), log_in("viewer")
    unthemed = client.get("/w/shop/").text
    theme(workspace, "Chilly", records)
    for form in [unthemed, client.get("/w/shop/").text, str(report(api)), *forms(api)]:
        assert "[e-mail address]" in form
        assert not re.search("jo@|7946", form)


def test_undated_records_are_told_of_and_keep_their_alert(api, log_in, workspace):
    undated, client = store(workspace, "No date", "None either"), log_in("viewer")
    output, errors = io.StringIO(), io.StringIO()
    call_command("report_feedback", workspace="shop", days=7, stdout=output, stderr=errors)
    assert "of all time, not the last 7 days" in output.getvalue()
    assert "--days" in errors.getvalue()
    daily(workspace, 3, 1)
    issue = workspace.issues.create(label="Insects")
    workspace.alerts.create(kind="issue", issue=issue, size=2).records.add(*undated)
    page = client.get("/w/shop/?days=7").text
    assert all("left out of this period" in form for form in [page, *forms(api, days=7)])
    assert "Insects" in page
    assert "Insects" not in client.get("/w/shop/?until=2024-06-30").text
    assert "Insects" not in client.get("/w/shop/?days=7&source=other").text
    assert [report(api, **query)["undated"]["count"] for query in [{"days": 7}, {}]] == [2, 0]
    assert opened_counts(client, ["days=7"]) == 2


def test_cards_and_impact_say_no_more_than_they_know(api, log_in, shop):
    client, late = log_in("viewer"), shop.themes.get(found_label="Driver is late")
    shop.topics.create(name="Driver is late", query="late")
    whole, narrowed = client.get("/w/shop/").text, client.get(f"/w/shop/?theme={late.pk}").text
    assert "Most praised" in whole
    assert "within these records" not in whole
    assert not re.search("Most praised|Costliest", narrowed)
    assert all("within these records" in form for form in [narrowed, *forms(api, theme=late.pk)])
    assert all("followed search" in form.lower() for form in forms(api))
    shop.themes.exclude(tone="request").delete()
    assert "Most requested" in client.get("/w/shop/").text
    assert "Most requested" not in client.get("/w/shop/?days=7").text


def test_a_period_ends_today_and_fields_and_zeros_read_plainly(api, workspace):
    today = timezone.localdate()
    store(workspace, {"text": "A", "submitted_at": timezone.now(), "metadata": {"app_version": 4}})
    query = {"since": str(today - timedelta(13)), "until": str(today + timedelta(29))}
    assert report(api, **query)["period"] == {"since": query["since"], "until": str(today)}
    assert "BY APP VERSION" in forms(api, by="metadata.app_version")[1]
    assert [scales.signed(each) for each in [-0.004, -0.006, 0.5]] == ["0.00", "−0.01", "+0.50"]


def test_a_real_mark_in_a_breakdown_lets_no_chance_one_through():
    counts = np.array([[90, 80, 70, 34], [10, 10, 10, 15]])
    assert (0, 3) not in (marks := segments._unusual(counts, [500, 500], counts.sum(0), 1000))
    assert len(marks) == 3
