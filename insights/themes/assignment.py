"""Stores each statement's theme, and each record's place on the map."""

from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Q, QuerySet, Sum

from core import ids
from core.arrays import Flags, Ids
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
from search.models import Deployment
from workspaces.models import Workspace

CACHED = 4
SPAN = "feedback", "start", "end"


class Placers(NamedTuple):
    sorter: Sorter | None
    layout: Layout


_recent: dict[tuple[Any, ...], Placers] = {}


def anchors(workspace: Workspace) -> QuerySet[Mention]:
    return Mention.objects.filter(theme__workspace=workspace, is_anchor=True)


def load_sorter(deployment: Deployment) -> Sorter | None:
    """Returns the sorter of the themes as they are, or None if they have no anchors left."""
    workspace = deployment.workspace
    rows = anchors(workspace).values_list(*SPAN, "theme")
    known = {(record, start, end): theme for record, start, end, theme in rows}
    said = statements.read(deployment, np.unique([key[0] for key in known] or ids.NONE))
    anchored = np.array([known.get(key, 0) for key in said.spans()], np.int64)
    if not anchored.any():
        return None
    lens = Lens.fit(said, examples.judge(deployment).centre)
    return Sorter.from_anchors(lens, said, lens.view(said), anchored, workspace.themes.in_bulk())


def place_arrivals(deployment: Deployment, records: Ids) -> None:
    workspace = deployment.workspace
    if not len(records) or not (run := runs.last(workspace, Run.Kind.THEMES, done__gt=0)):
        return
    shaped = anchors(workspace).filter(theme__is_shaped=True).aggregate(Count("id"), Sum("theme"))
    key = deployment.pk, run.pk, run.state, *shaped.values()
    if not (placers := _recent.get(key)):
        if len(_recent) >= CACHED:
            _recent.clear()
        placers = _recent[key] = Placers(load_sorter(deployment), Layout.load(deployment))
    said = statements.read(deployment, records)
    if placers.sorter:
        place(placers.sorter, workspace, said)
    # Last, since a place on the map shows that a record has had its themes.
    placers.layout.place(*said.record_vectors())


def place(sorter: Sorter, workspace: Workspace, said: Statements) -> None:
    """Gives the statements their themes."""
    if len(said.records):
        view = sorter.lens.view(said)
        store(sorter, workspace, said, view, sorter.themes(said, view), np.zeros_like(view.is_lead))


def store(
    sorter: Sorter,
    workspace: Workspace,
    said: Statements,
    view: View,
    themes: Ids,
    is_anchor: Flags,
) -> None:
    """Replaces these records' mentions.

    Anchors and the statements of kept themes stay where they are, and an editor's move is obeyed.
    """
    records, pools = ids.subquery(np.unique(said.records)), sorter.pools_for(said, view)
    old, places = Mention.objects.filter(feedback__in=records), said.places()
    with writing(workspace.pk):
        tree = Tree(workspace.pk)
        kept, homes = tree.kept(), {pk: pool_for(theme) for pk, theme in tree.themes.items()}
        themes, is_anchor = np.where(np.isin(themes, list(homes)), themes, 0), is_anchor.copy()
        pinned = old.filter(Q(is_anchor=True) | Q(theme__in=kept)).order_by("is_anchor", "-start")
        for theme, anchor, *span in pinned.values_list("theme", "is_anchor", *SPAN):
            row = places.get(tuple(span))
            # Unless its tone has been corrected since.
            if row is not None and (homes[theme] == pools[row] or theme == themes[row]):
                themes[view.leads[row]] = theme
                is_anchor[row] |= anchor
        themes = themes[view.leads]
        for move in Move.objects.filter(feedback__in=records):
            first, last = np.searchsorted(said.records, [move.feedback_id, move.feedback_id + 1])
            for row in range(first, last):
                if fingerprint(said.texts[row]) == move.statement_hash:
                    themes[row], is_anchor[row] = move.theme_id or 0, True
        columns: list[Any] = [said.records, said.starts, said.ends, themes, is_anchor]
        columns.append(sorter.fits(said, view, themes))
        rows = list(zip(*(column[themes > 0].tolist() for column in columns), strict=True))
        bulk_rows.replace(workspace, old, ["start", "end", "theme_id", "is_anchor", "fit"], rows)
