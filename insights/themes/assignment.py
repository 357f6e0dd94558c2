"""Stores each statement's theme, and each record's place on the map."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, QuerySet, Sum

from core.arrays import Flags, Ids, Vectors
from core.database import writing
from feedback.models import fingerprint
from insights import bulk_rows, runs
from insights.map_layout import Layout
from insights.models import Mention, Move, Run
from insights.themes import examples, statements
from insights.themes.lens import Lens, View
from insights.themes.sorter import Sorter, pool_for
from insights.themes.statements import Statements
from insights.themes.tree import Tree
from search.index import ids
from search.models import Deployment
from workspaces.models import Workspace

CACHED = 4


class Placers(NamedTuple):
    sorter: Sorter | None
    layout: Layout


_recent: dict[tuple[Any, ...], Placers] = {}


def anchors(workspace: Workspace) -> QuerySet[Mention]:
    return Mention.objects.filter(theme__workspace=workspace, is_anchor=True)


def load_sorter(deployment: Deployment) -> Sorter | None:
    """Returns the sorter of the themes as they are, or None if they have no anchors left."""
    workspace = deployment.workspace
    rows = anchors(workspace).values_list("feedback", "start", "end", "theme")
    known = {(record, start, end): theme for record, start, end, theme in rows}
    said = statements.read(deployment, np.unique([key[0] for key in known] or ids.NONE))
    anchored = np.array([known.get(key, 0) for key in said.spans()], np.int64)
    if not anchored.any():
        return None
    lens = Lens.fit(said, examples.judge(deployment).centre)
    return Sorter.from_anchors(lens, said, lens.view(said), anchored, workspace.themes.in_bulk())


def place_arrivals(deployment: Deployment, records: Ids, vectors: Vectors) -> None:
    workspace = deployment.workspace
    if not (run := runs.last(workspace, Run.Kind.THEMES, done__gt=0)):
        return
    shaped = anchors(workspace).filter(theme__is_shaped=True).aggregate(Count("id"), Sum("theme"))
    key = deployment.pk, run.pk, run.state, *shaped.values()
    if not (placers := _recent.get(key)):
        if len(_recent) >= CACHED:
            _recent.clear()
        placers = _recent[key] = Placers(load_sorter(deployment), Layout.load(deployment))
    placers.layout.place(records, vectors)
    if placers.sorter:
        place(placers.sorter, workspace, statements.read(deployment, records))


def place(sorter: Sorter, workspace: Workspace, said: Statements) -> None:
    """Gives the statements their themes. Anchors and those of kept themes stay where they are."""
    if not len(said.records):
        return
    view = sorter.lens.view(said)
    themes, pools = sorter.themes(said, view), sorter.pools_for(said, view)
    is_anchor = np.zeros(len(themes), bool)
    places = {key: place for place, key in enumerate(said.spans())}
    with writing(workspace.pk):
        tree = Tree(workspace.pk)
        kept, homes = tree.kept(), {pk: pool_for(theme) for pk, theme in tree.themes.items()}
        old = Mention.objects.filter(feedback__in=ids.subquery(np.unique(said.records)))
        for record, start, end, theme, anchor in old.values_list(
            "feedback", "start", "end", "theme", "is_anchor"
        ):
            row = places.get((record, start, end))
            # Unless its tone has been corrected since.
            if row is not None and (anchor or theme in kept) and homes[theme] == pools[row]:
                themes[row], is_anchor[row] = theme, anchor
            elif row is not None and anchor and theme == themes[row]:
                is_anchor[row] = True
        store(sorter, workspace, said, view, themes, is_anchor, tree.themes)


def store(
    sorter: Sorter,
    workspace: Workspace,
    said: Statements,
    view: View,
    themes: Ids,
    is_anchor: Flags,
    existing: Collection[int],
) -> None:
    """Replaces these records' mentions. An editor's move overrides a statement's theme."""
    these = {"feedback__in": ids.subquery(np.unique(said.records))}
    themes, is_anchor = np.where(np.isin(themes, list(existing)), themes, 0), is_anchor.copy()
    for move in Move.objects.filter(**these):
        for row in range(*np.searchsorted(said.records, [move.feedback_id, move.feedback_id + 1])):
            if fingerprint(said.texts[row]) == move.statement_hash:
                themes[row], is_anchor[row] = move.theme_id or 0, True
    columns: list[Any] = [said.records, said.starts, said.ends, themes, is_anchor]
    columns.append(sorter.fits(said, view, themes))
    rows = list(zip(*(column[themes > 0].tolist() for column in columns), strict=True))
    names = ["start", "end", "theme_id", "is_anchor", "fit"]
    bulk_rows.replace(workspace, Mention.objects.filter(**these), names, rows)
