"""One set of matches: parts add up, and every number opens that many records."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from search.query import retrieval
from search.query.options import Options
from search.statements import corrections
from search.statements.tone import Tone
from tests.helpers import add, analyse, listed, search

QUERIES = ["late delivery", "refund", "friendly staff", "app", "E4012", "feature requests"]
SEARCHES = st.fixed_dictionaries(
    {"q": st.sampled_from([*QUERIES, "delivery -courier", "the orbit of neptune"])},
    optional={
        "mode": st.sampled_from(["hybrid", "semantic", "keyword"]),
        "tone": st.sampled_from(["any", "complaint", "praise"]),
        "strictness": st.sampled_from(["broad", "strict"]),
        "min_similarity": st.sampled_from([0.2, 0.4]),
    },
)
# The address of a link, and the number that it shows.
LINK = re.compile(
    r"""<a\ [^>]*?href="((?:/w/shop/search/)?\?[^"]*)"[^>]*>\s*
    (?:<title>[^<]*?:\ |Read\ all\ |[A-Z]\w+\ <span>)?([\d,]+)\b""",
    re.VERBOSE,
)
COUNT = re.compile(r'<h2 class="count">\s*([\d,]+)')


def day(ago):
    return str(timezone.localdate() - timedelta(ago))


def matches(api, **query):
    answer = api.get("/api/v1/search/", query | {"top_k": 1000}).json()
    assert answer["count"] == len(answer["results"])
    return [result["id"] for result in answer["results"]]


@settings(max_examples=25)
@given(SEARCHES, st.integers(1, 150))
def test_the_parts_of_any_partition_add_up(api, reviews, query, cut):
    whole = matches(api, **query)
    records = reviews.feedback.all()
    partitions = [
        [{"source": each} for each in set(records.values_list("source", flat=True))],
        [{"metadata.country": each} for each in {record.metadata["country"] for record in records}],
        [{"until": day(cut)}, {"since": day(cut - 1)}],
        [{"confidence": "clear"}, {"confidence": "likely"}],
    ]
    for partition in partitions:
        parts = [matches(api, **query, **filters) for filters in partition]
        assert sorted(pk for part in parts for pk in part) == sorted(whole)
        assert all(part == [pk for pk in whole if pk in part] for part in parts)
    exported = api.get("/api/v1/export/", query | {"format": "jsonl"}).getvalue().splitlines()
    trend = api.get("/api/v1/trends/", query).json()
    assert len(exported) == trend["count"] == sum(p["count"] for p in trend["points"]) == len(whole)
    everything = set(matches(api, **query | {"tone": "any"}))
    for tone, count in api.get("/api/v1/search/", query).json()["tones"].items():
        own = matches(api, **query | {"tone": tone})
        assert len(own) == count
        assert set(own) <= everything


def test_each_number_on_a_page_opens_that_many_records(api, log_in, reviews):
    topics = [api.post("/api/v1/topics/", {"q": q}).json()["id"] for q in ["refund", "delivery"]]
    analyse()
    client, theme = log_in("editor"), listed(api, "themes/")[0]["id"]
    addresses = [
        "q=late+delivery",
        "q=delivery&collapse=true&rating_max=3",
        f"q=app&tone=complaint&since={day(100)}&until={day(9)}",
        f"topic={topics[1]}&tone=praise",
        f"theme={theme}",
    ]
    opened = {}
    for path in ["search/", "", "trends/", "themes/", "trends/compare/", f"topics/{topics[0]}/"]:
        for address in addresses:
            page = client.get(f"/w/shop/{path}?{address}")
            assert page.status_code == 200, path
            links = LINK.findall(page.text)
            for href, number in links[:6] + links[6:][-3:]:
                href = html.unescape(href).removeprefix("/w/shop/search/")
                if href not in opened:
                    found = COUNT.search(client.get(f"/w/shop/search/{href}").text)
                    opened[href] = found[1] if found else "0"
                assert opened[href] == number, (path, address, href)
    assert len(opened) > 100


def test_a_change_to_all_matches_changes_them_all(api, log_in, reviews):
    client, url = log_in("editor"), "/w/shop/bulk/?q=late+delivery&rating_max=3"
    wanted = matches(api, q="late delivery", rating_max=3)
    change = {"action": "category", "category": "Late", "everything": "on"}
    client.post(url, change | {"confirmed": client.post(url, change).context["shown"]})
    assert len(wanted) > 10
    assert {each["id"] for each in listed(api, "feedback/", category="Late")} == set(wanted)


def test_a_few_close_new_records_do_not_erase_the_past(reviews):
    def found():
        return {result.record.pk for result in search(reviews, "slow delivery", top_k=1000).results}

    before = found()
    new = add(reviews, *(f"Slow delivery again, order {number}" for number in range(12)))
    assert len(before) > 20
    assert len(before & found()) >= 0.9 * len(before)
    assert {record.pk for record in new} <= found()


@pytest.mark.parametrize(
    "filters", [{}, {"tone": "praise"}, {"mode": "keyword", "source": "review"}]
)
def test_a_topic_starts_from_its_searchs_matches(api, reviews, filters):
    topics = {q: api.post("/api/v1/topics/", {"q": q, "filters": filters}).json() for q in QUERIES}
    analyse()
    for q, topic in topics.items():
        tagged = {each["id"] for each in listed(api, f"topics/{topic['id']}/feedback/")}
        assert tagged == set(matches(api, q=q, **filters)), q


def test_the_first_marks_only_nudge_a_topic(api, reviews):
    url = f"/api/v1/topics/{api.post('/api/v1/topics/', {'q': 'slow delivery'}).json()['id']}/"
    found = matches(api, q="slow delivery")
    for record, match in [(found[0], True), (found[-1], False)]:
        api.post(f"{url}marks/", {"feedback": record, "match": match})
    analyse()
    assert api.get(url).json()["count"] == pytest.approx(len(found), rel=0.25)


def test_an_export_keeps_records_whose_tone_is_corrected_meanwhile(workspace):
    records = add(workspace, "Slow delivery. Nice pan.", "The delivery was late")
    results = retrieval.stream(workspace, "slow delivery", Options(), None)
    corrections.correct(records[0], 15, Tone.NEUTRAL)
    assert {result.record for result in results} == set(records)
