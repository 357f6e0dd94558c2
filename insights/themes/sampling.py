"""Picks the records that themes are found among."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, Min

from core.arrays import Ids
from insights import bulk_rows
from insights.algorithms import substance
from insights.themes import assignment, statements
from insights.themes.statements import Statements
from search.models import Deployment

RECORDS = 12_000
STATEMENTS = 40_000
# Bounds memory with a wide model: the most numbers in the sample's vectors.
CELLS = 2**25
# Some of each kept theme's anchors are always in the sample, so that it is recognised.
OF_A_KEPT_THEME, OF_ALL_KEPT = 100, 3_000


@dataclass(frozen=True)
class Sample:
    said: Statements
    copies: dict[int, int]  # How many records have much the same text as each of these.


def draw(deployment: Deployment, kept: set[int], batch: int) -> Sample:
    """Samples the distinct texts, reading `batch` records at a time.

    They are taken in order of their hashes, which is random, and much the same from one run to the
    next.
    """
    workspace = deployment.workspace
    distinct = workspace.feedback.values("text_hash").annotate(first=Min("id"), size=Count("id"))
    sizes = dict(distinct.order_by("text_hash").values_list("first", "size")[: 2 * RECORDS])
    texts, firsts = bulk_rows.text_openings(workspace, list(sizes)), dict[str, int]()
    copies: Counter[int] = Counter()
    for pk in (pk for pk in sizes if pk in texts):
        copies[firsts.setdefault(substance.gist(texts[pk]), pk)] += sizes[pk]
    anchors = assignment.anchors(workspace).order_by("id").values_list("feedback", flat=True)
    each = max(min(OF_A_KEPT_THEME, OF_ALL_KEPT // max(len(kept), 1)), 3)
    needed = {pk for theme in kept for pk in anchors.filter(theme=theme)[:each]}
    others: Ids = np.array([pk for pk in copies if pk not in needed][:RECORDS], np.int64)
    parts = [statements.read(deployment, np.array(list(needed), np.int64))]
    most = min(STATEMENTS, CELLS // deployment.version.dimension)
    for start in range(0, len(others), batch):
        parts.append(statements.read(deployment, others[start : start + batch]))
        if sum(len(part.records) for part in parts[1:]) >= most:
            break
    return Sample(statements.joined(parts), dict(copies))
