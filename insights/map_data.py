"""The map's points, as one list for each thing that is known of them."""

import math
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
from django.utils import timezone

from insights import facts, runs
from insights.models import Run
from insights.themes import membership
from insights.themes.tree import Tree
from search.query.selection import Selection

MAX_POINTS = 120_000


def _main_themes(tree: Tree, records: list[int]) -> list[int]:
    """Returns the first theme that each record speaks of, among those that are shown, or 0."""
    shown = {pk for pk, each in tree.themes.items() if not each.aside and not tree.is_hidden(pk)}
    found = membership.statements(tree, records)
    firsts = {record: theme.pk for record, _, _, theme in reversed(found) if theme.pk in shown}
    return [firsts.get(pk, 0) for pk in records]


def _local_days(seconds: list[float]) -> list[int | None]:
    """Returns days since 1970 in the site's time zone, as the filters take them."""
    zone, epoch = timezone.get_current_timezone(), date(1970, 1, 1)
    return [
        None if math.isnan(each) else (datetime.fromtimestamp(each, zone).date() - epoch).days
        for each in seconds
    ]


def points(selection: Selection) -> dict[str, Any]:
    """Returns the map's points. Filters leave records out; a search only highlights its matches."""
    workspace, tree = selection.workspace, Tree(selection.workspace.pk)
    placed = replace(selection, text="").records().filter(placement__isnull=False)
    own = ["placement__x", "placement__y", "rating"]
    table = facts.columns(placed, *own, facts.Seconds("submitted_at"))
    shown = np.sort(np.random.default_rng(0).permutation(table.shape[1])[:MAX_POINTS])
    records, x, y = table[:3, shown].astype(np.int64)
    visible = {pk: tree.shown_as(pk).pk for pk in tree.themes if not tree.is_hidden(pk)}
    last = runs.last_done(workspace, Run.Kind.THEMES)
    return {
        "total": table.shape[1],
        "faithfulness": last.report if last else {},
        "themes": {
            pk: [tree.themes[pk].label, broad.pk, broad.label]
            for pk in set(visible.values())
            if (broad := tree.parent_of(pk) or tree.themes[pk])
        },
        "tones": {pk: theme.tone for pk, theme in tree.themes.items() if pk in visible},
        "id": records.tolist(),
        "x": x.tolist(),
        "y": y.tolist(),
        "theme": _main_themes(tree, records.tolist()),
        "rating": [None if math.isnan(value) else value for value in table[3, shown].tolist()],
        "day": _local_days(table[4, shown].tolist()),
        "hits": records[np.isin(records, selection.ids())].tolist() if selection.text else None,
    }
