import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from insights.algorithms import shifts
from insights.reports import segments
from tests.helpers import listed, store
from tests.insights.reports.builders import daily, labels, on, report, theme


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


def test_a_real_mark_in_a_breakdown_lets_no_chance_one_through():
    counts = np.array([[90, 80, 70, 34], [10, 10, 10, 15]])
    assert (0, 3) not in (marks := segments._unusual(counts, [500, 500], counts.sum(0), 1000))
    assert len(marks) == 3
