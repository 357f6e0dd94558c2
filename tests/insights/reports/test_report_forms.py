import io
import json
import re
from datetime import date, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from python_calamine import CalamineWorkbook

from insights import scales
from insights.models import Mention
from insights.reports import digests
from insights.topics import checks
from tests.helpers import analyse, listed, store
from tests.insights.reports.builders import LAST, daily, forms, on, opened_counts, report, theme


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
