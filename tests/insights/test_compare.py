"""The comparison of two periods or segments."""

import re
from datetime import timedelta
from html import unescape

import pytest

from feedback.filters import FILTERS
from tests.dated import at, counted, fill, put_in
from tests.helpers import make_workspace

PAGE = "/w/shop/trends/compare/"


@pytest.fixture
def workspace(db):
    return make_workspace("shop")


@pytest.fixture
def records(workspace):
    """Two a day, from 1 January to 9 April."""
    return fill(
        workspace,
        [at("2024-01-01") + timedelta(n // 2) for n in range(200)],
        source=["app", "web"],
        category=["a", "b", "c"],
        language=["en", "de"],
        metadata=[{"branch": name} for name in ["Leeds", "Leeds", "Leeds", "York"]],
    )


def test_sides_take_every_filter_within_the_shared_dates(workspace, records, log_in):
    put_in(workspace, records[::2])
    client = log_in("viewer")

    def compared(query):
        response = client.get(f"{PAGE}?{query}")
        numbers = re.findall(r'href="([^"]+)">(\d+)</a>', response.text)
        assert [counted(workspace, unescape(a)) for a, _ in numbers] == [int(n) for _, n in numbers]
        return [int(n) for _, n in numbers[:2]], response.text

    sizes, page = compared("")
    assert sizes == [56, 56]
    assert all(f'name="b.{name}"' in page for name in [*FILTERS, "field", "value", "tone"])
    # The default periods are not in the form, which would send them on with two sources.
    assert 'name="a.since" value=""' in page
    assert "13 Mar to 9 Apr 2024" in page
    assert compared("a.since=&b.since=&a.source=app&b.source=web")[0] == [100, 100]
    february = "since=2024-02-01&until=2024-02-29"
    assert compared(february)[0] == [30, 28]
    assert compared(f"{february}&a.source=app&b.source=web")[0] == [29, 29]
    sizes, page = compared(f"{february}&a.since=2024-01-01&a.until=2024-02-10&b.source=web")
    assert (sizes, "Give them the same dates" in page) == ([20, 29], True)
    sizes, page = compared("a.field=branch&a.value=Leeds&b.metadata.branch=York&field=x&value=")
    assert (sizes, "branch: Leeds" in page) == ([150, 50], True)
    assert "A lies outside" in compared(f"{february}&a.until=2024-01-10")[1]
    assert "B. From: Write it like" in compared("b.since=soon")[1]


def test_it_lists_each_finding_once_with_its_tone(workspace, records, api):
    cold = put_in(workspace, records[0:80:2], tone="complaint")
    tasty = put_in(workspace, records[81:101], tone="praise")
    put_in(workspace, records[101::2], aside="vague")
    topic = workspace.topics.create(name="Cold food", query="cold", theme=cold)
    found = api.get("/api/v1/trends/compare/?a.source=app&b.source=web").json()["results"]
    assert [[row[name] for name in ["kind", "id", "tone", "a", "b", "clear"]] for row in found] == [
        ["topic", topic.pk, "complaint", 40, 0, True],
        ["theme", tasty.pk, "praise", 10, 10, False],
    ]
