"""The map's points, as one list for each thing that is known of them."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np
from django.db.models import QuerySet, Value
from numpy.typing import NDArray

from core.arrays import Flags, Ids, union
from feedback.extracts.extract import Extract
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from insights import runs
from insights.models import Placement, Run
from insights.themes.membership import Members
from insights.trends.periods import DAY, start_of_day
from search.query.selection import Selection

MAX_POINTS = 120_000
EPOCH = date(1970, 1, 1)


def _read(records: QuerySet[Feedback]) -> QuerySet[Placement, tuple[int, int, int, int]]:
    return Placement.objects.filter(pk__in=records).values_list(Value(0), "pk", "x", "y")


PLACES = Extract("places", Placement, {"x": "<u2", "y": "<u2"}, _read)


def points(selection: Selection) -> dict[str, Any]:
    """Returns the map's points. Filters leave records out; a search only highlights its matches."""
    workspace, members = selection.workspace, Members(selection.workspace.pk)
    places, tree = PLACES.of(workspace.pk).rows(), members.tree
    shown = placed = replace(selection, text="").facts.among(places["records"])
    if placed.size > MAX_POINTS:
        drawn = np.random.default_rng(0).choice(placed.size, MAX_POINTS, False, shuffle=False)
        shown = placed.at(np.sort(drawn))
    is_shown = shown.holds(places["records"])
    visible = {pk: tree.shown_as(pk).pk for pk in tree.themes if not tree.is_hidden(pk)}
    last = runs.last_done(workspace, Run.Kind.THEMES)
    return {
        "total": placed.size,
        "faithfulness": last.report if last else {},
        "themes": {
            pk: [tree.themes[pk].label, broad.pk, broad.label]
            for pk in set(visible.values())
            if (broad := tree.parent_of(pk) or tree.themes[pk])
        },
        "tones": {pk: theme.tone for pk, theme in tree.themes.items() if pk in visible},
        "id": shown.records.tolist(),
        "x": places["x"].compress(is_shown).tolist(),
        "y": places["y"].compress(is_shown).tolist(),
        "theme": _main_themes(members, shown).tolist(),
        "rating": _listed(shown.ratings, np.isnan(shown.ratings)),
        "day": _listed(_local_days(np.nan_to_num(shown.seconds)), np.isnan(shown.seconds)),
        "hits": selection.facts.among(shown.records).records.tolist() if selection.text else None,
    }


def _main_themes(members: Members, shown: Facts) -> Ids:
    """Returns the first theme that each record speaks of, among those that are shown, or 0."""
    themes, starts = np.zeros(shown.size, np.int64), np.full(shown.size, np.inf)
    for theme in members.tree.named():
        for rows in members.rows(members.tree.sources(theme.pk)):
            own = np.flatnonzero(shown.holds(rows["records"]))
            places, firsts = shown.places(rows["records"].take(own)), rows["first"].take(own)
            is_earlier = firsts < starts[places]
            themes[places[is_earlier]], starts[places[is_earlier]] = theme.pk, firsts[is_earlier]
    return themes


def _local_days(seconds: NDArray[np.float64]) -> Ids:
    """Returns days since 1970 in the site's time zone, as the filters take them."""
    in_utc = union([np.floor(seconds / DAY).astype(np.int64)])
    days = union([in_utc - 1, in_utc, in_utc + 1])
    starts = [start_of_day(EPOCH + timedelta(day)).timestamp() for day in days.tolist()]
    return days[np.searchsorted(starts, seconds, side="right") - 1]


def _listed(values: NDArray[Any], is_missing: Flags) -> list[Any]:
    listed: list[Any] = values.tolist()
    for place in np.flatnonzero(is_missing).tolist():
        listed[place] = None
    return listed
