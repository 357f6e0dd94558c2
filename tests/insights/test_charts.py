"""Charts over time. The records are stored directly, so no model is needed."""

import re
from datetime import UTC, datetime, timedelta
from html import unescape

import numpy as np
import pytest
from django.template.loader import render_to_string
from django.utils import timezone

from insights import charts
from insights.algorithms import ratings
from insights.trends import series
from tests.dated import at, counted, fill, selected
from tests.helpers import make_workspace

START = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture
def workspace(db):
    return make_workspace("shop")


def seconds(*moments):
    return np.array([moment.timestamp() for moment in moments])


def test_nps_is_promoters_less_detractors():
    assert ratings.nps([10, 9, 8, 7, 6, np.nan]) == pytest.approx(20)
    assert ratings.nps([np.nan]) is None
    assert [ratings.is_ten_point(each) for each in [[0, 9], [1, 5], [20, 90], []]] == [
        True,
        False,
        False,
        False,
    ]


def test_ticks_are_round_and_take_in_the_values():
    chance = np.random.default_rng(0)
    for _ in range(300):
        low, high = np.sort(chance.normal(0, 10.0 ** chance.integers(-2, 6), 2))
        ticks = charts.round_ticks(low, high, 0.001)
        assert ticks[0] <= low <= high <= ticks[-1]
        assert 2 <= len(ticks) <= 6
        assert re.fullmatch(r"[125]\.000e.*", f"{ticks[1] - ticks[0]:.3e}")
    assert charts.round_ticks(0, 0, 1) == [0, 1]
    assert charts.round_ticks(5, 5, 0.2) == [4.8, 5]


def test_every_bar_opens_exactly_its_records_and_none_is_left_unsaid(workspace, settings):
    settings.TIME_ZONE = "America/New_York"
    chance = np.random.default_rng(0)
    moments = [START + timedelta(hours=int(h)) for h in chance.integers(0, 24 * 200, 150)]
    odd = [None, at("1950-01-01"), at("2001-05-05"), timezone.now() + timedelta(400)]
    fill(workspace, [*moments, *odd], source=["app", "web"], rating=[1, 5, None])
    for dates, interval in [
        ("", ""),
        ("since=2024-03-05&until=2024-06-10", "month"),
        ("since=2024-03-05&until=2024-06-10&source=app", "week"),
        ("since=2024-03-05T17:30:00Z&until=2024-03-12T03:00:00Z", "day"),
        ("until=2024-08-10", "quarter"),
        ("since=2024-04-01", "year"),
    ]:
        selection = selected(workspace, dates)
        found = series.compute(selection, interval)
        assert found.count == selection.records().count()
        context = {"series": found, "workspace": workspace, "kept": dates, "measure": "count"}
        page = render_to_string("insights/chart.html", context | {"site": "https://a.example"})
        links = [unescape(link) for link in re.findall(r'href="([^"]+)"', page)]
        shown = found.points + [each for each in [found.earlier, found.later] if each.count]
        assert [counted(workspace, link) for link in links] == [each.count for each in shown]
        assert all(link.startswith("https://a.example/w/shop/search/?") for link in links)
        assert found.count == found.undated + sum(each.count for each in shown)
        if not dates:
            assert (found.earlier.count, found.later.count, found.undated) == (2, 1, 1)
