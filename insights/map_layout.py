"""Draws the map for a sample of records, and puts every other next to its nearest among them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from core import ids, projection
from core.arrays import Ids, Vectors
from core.database import writing
from insights import bulk_rows
from insights.algorithms import neighbours
from insights.models import Placement
from search.index import stored_vectors
from search.models import Deployment
from workspaces.models import Workspace

# The map is judged by how many of a text's NEAR nearest are among its CLOSE nearest dots.
NEAR, CLOSE = 10, 50


def draw(workspace: Workspace, records: Ids, vectors: Vectors) -> dict[str, float]:
    """Makes these records the map's anchors, and returns how faithful the map is."""
    centred = neighbours.centred(vectors, vectors.mean(axis=0))
    nearest = neighbours.nearest_others(centred, NEAR)[1]
    places = projection.positions(centred, nearest)
    with writing(workspace.pk):
        workspace.placements.filter(is_anchor=True).update(is_anchor=False)
        _store(workspace, records, places * Placement.GRID, is_anchor=True)
    return _faithfulness(places, nearest)


@dataclass(frozen=True)
class Layout:
    """The map's anchors. They are records, so this works with any model."""

    workspace: Workspace
    records: Ids
    centre: Vectors
    vectors: Vectors
    places: Ids

    @classmethod
    def load(cls, deployment: Deployment) -> Self:
        workspace = deployment.workspace
        anchors = workspace.placements.filter(is_anchor=True).order_by("pk")
        rows = np.array(anchors.values_list("pk", "x", "y"), np.int64).reshape(-1, 3)
        records, vectors = stored_vectors.record_vectors(deployment, rows[:, 0])
        centre = vectors.sum(axis=0) / max(len(vectors), 1)
        places = rows[np.isin(rows[:, 0], records), 1:]
        return cls(workspace, records, centre, neighbours.centred(vectors, centre), places)

    def place(self, records: Ids, vectors: Vectors) -> None:
        """Puts those of the records on the map that are not its anchors."""
        anchors = self.workspace.placements.filter(is_anchor=True, pk__in=ids.subquery(records))
        is_loose = ~np.isin(records, list(anchors.values_list("pk", flat=True)))
        if not is_loose.any() or not len(self.records):
            return
        own = neighbours.centred(vectors[is_loose], self.centre)
        nearest = neighbours.nearest(own, self.vectors, 1)[1][:, 0]
        # A little apart, or records with the same nearest anchor would hide each other.
        spread = 0.15 * Placement.GRID / len(self.vectors) ** 0.5
        jitter = np.random.default_rng(records[0]).normal(0, spread, (len(own), 2))
        _store(self.workspace, records[is_loose], self.places[nearest] + jitter)


def _store(workspace: Workspace, records: Ids, places: Any, is_anchor: bool = False) -> None:
    grid = np.rint(places).clip(0, Placement.GRID).astype(int).tolist()
    rows = [
        (pk, workspace.pk, x, y, is_anchor)
        for pk, (x, y) in zip(records.tolist(), grid, strict=True)
    ]
    old = Placement.objects.filter(pk__in=ids.subquery(records))
    bulk_rows.replace(workspace, old, ["workspace_id", "x", "y", "is_anchor"], rows)


def _faithfulness(places: Vectors, nearest: Ids) -> dict[str, float]:
    from scipy.spatial import KDTree

    close = min(CLOSE, len(places) // 5)
    dots = KDTree(places).query(places, close + 1)[1]
    kept = (nearest[:, : min(NEAR, close), None] == dots[:, None, :]).any(axis=2).mean()
    return {
        "near": min(NEAR, close),
        "close": close,
        "kept": float(kept),
        "chance": close / len(places),
    }
