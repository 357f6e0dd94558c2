"""Gives each statement the theme whose centre is nearest, and each record its place on the map."""

import numpy as np

from core.arrays import Ids, Vectors
from insights import bulk_rows, map_layout
from insights.models import Mention
from search.index import ids, stored_vectors
from search.models import Deployment

_recent: dict[int, int] = {}


def place_arrivals(deployment: Deployment, records: Ids, vectors: Vectors) -> None:
    map_layout.Layout.load(deployment).place(records, vectors)
    anchors = Mention.objects.filter(theme__workspace=deployment.workspace, is_anchor=True)
    known = {(pk, start): t for pk, start, t in anchors.values_list("feedback", "start", "theme")}
    old = stored_vectors.read_block(deployment, np.unique([pk for pk, _ in known] or ids.NONE))
    keys = zip(old.records.tolist(), old.starts.tolist(), strict=True)
    themes = np.array([known.get(key, 0) for key in keys])
    if not themes.any():
        return
    new = stored_vectors.read_block(deployment, records)
    cosines = new.vectors @ old.vectors.T - (new.tones[:, None] != old.tones)
    chosen = np.where(cosines.max(axis=1) > 0.4, themes[cosines.argmax(axis=1)], 0)
    store(deployment, new, chosen, cosines.max(axis=1), False)


def store(
    deployment: Deployment, block: stored_vectors.Block, themes: Ids, fits: Vectors, is_anchor: bool
) -> None:
    columns: list[Ids | Vectors] = [block.records, themes, block.starts, block.ends, fits]
    rows = [(*row, is_anchor) for row in zip(*(c.tolist() for c in columns), strict=True) if row[1]]
    old = Mention.objects.filter(feedback__in=ids.subquery(block.records))
    names = ["theme_id", "start", "end", "fit", "is_anchor"]
    bulk_rows.replace(deployment.workspace, old, names, rows)
