"""Gives each record the theme and the place on the map of its nearest anchors.

Anchors are the records that the themes were found among, so this works with any model.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from core.arrays import Ids, Vectors
from insights import bulk_rows, runs
from insights.algorithms import neighbours, phrases
from insights.models import Placement, Run
from search.index import ids, stored_vectors
from search.models import Deployment
from workspaces.models import Workspace

NEIGHBOURS = 7
# A record joins no theme if it is further from the anchors than all but this share of them are.
OUTLIER_SHARE = 0.005


@dataclass(frozen=True)
class Anchors:
    workspace: Workspace
    centre: Vectors
    vectors: Vectors
    themes: Ids
    places: Ids
    min_cosine: float

    @classmethod
    def load(cls, deployment: Deployment) -> Self:
        workspace = deployment.workspace
        anchors = workspace.placements.filter(is_anchor=True).order_by("pk").exclude(theme=None)
        rows = np.array(anchors.values_list("pk", "theme", "x", "y"), np.int64).reshape(-1, 4)
        records, vectors = stored_vectors.record_vectors(deployment, rows[:, 0])
        if len(records) < 2:
            raise runs.NotEnoughData("The records that the themes were found in have been deleted.")
        rows, centre = rows[np.isin(rows[:, 0], records)], vectors.mean(axis=0)
        vectors = neighbours.centred(vectors, centre)
        some = np.arange(0, len(vectors), 1 + len(vectors) // 1000)
        least = np.quantile(neighbours.nearest_others(vectors, 1, some)[0], OUTLIER_SHARE)
        return cls(workspace, centre, vectors, rows[:, 1], rows[:, 2:], float(least))

    def place(self, records: Ids, vectors: Vectors) -> None:
        own = neighbours.centred(vectors, self.centre)
        cosines, rows = neighbours.nearest(own, self.vectors, NEIGHBOURS)
        winners = np.take_along_axis(rows, neighbours.vote(cosines, self.themes[rows])[:, None], 1)
        themes = np.where(cosines[:, 0] >= self.min_cosine, self.themes[winners[:, 0]], 0)
        texts = bulk_rows.text_openings(self.workspace, records)
        if filler := self.workspace.themes.filter(is_filler=True).first():
            themes[[phrases.is_filler(texts.get(pk, "")) for pk in records.tolist()]] = filler.pk
        # A little apart, or records with the same nearest anchor would hide each other.
        spread = 0.15 * Placement.GRID / len(self.vectors) ** 0.5
        jitter = np.random.default_rng(records[0]).normal(0, spread, (len(records), 2))
        store(self.workspace, records, themes, self.places[winners[:, 0]] + jitter)


_recent: dict[tuple[int, int, str], Anchors] = {}


def place_arrivals(deployment: Deployment, records: Ids, vectors: Vectors) -> None:
    if not (run := runs.last(deployment.workspace, Run.Kind.THEMES, done__gt=0)):
        return
    key = deployment.pk, run.pk, run.state
    if key not in _recent:
        try:
            anchors = Anchors.load(deployment)
        except runs.NotEnoughData:
            return
        if len(_recent) >= 4:
            _recent.clear()
        _recent[key] = anchors
    anchored = deployment.workspace.placements.filter(is_anchor=True, pk__in=ids.subquery(records))
    loose = ~np.isin(records, list(anchored.values_list("pk", flat=True)))
    if loose.any():
        _recent[key].place(records[loose], vectors[loose])


def store(
    workspace: Workspace, records: Ids, themes: Ids, places: Any, is_anchor: bool = False
) -> None:
    grid = np.rint(places).clip(0, Placement.GRID).astype(int).tolist()
    rows = [
        (pk, workspace.pk, theme or None, x, y, is_anchor)
        for pk, theme, (x, y) in zip(records.tolist(), themes.tolist(), grid, strict=True)
    ]
    old = Placement.objects.filter(pk__in=ids.subquery(records))
    bulk_rows.replace(workspace, old, ["workspace_id", "theme_id", "x", "y", "is_anchor"], rows)


def theme_ids(workspace: Workspace, records: Ids, **only: bool) -> Ids:
    """Returns each record's theme id, or 0 for none."""
    placed = workspace.placements.filter(pk__in=ids.subquery(records), theme__is_filler=False)
    known = dict(placed.filter(**only).values_list("pk", "theme"))
    return np.array([known.get(pk, 0) for pk in records.tolist()], np.int64)
