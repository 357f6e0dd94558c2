"""Finds the themes among a sample of distinct texts, then places every record."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, Min

from core import projection
from core.arrays import Ids, Vectors
from core.database import writing
from feedback.text import masking
from insights import bulk_rows
from insights.algorithms import communities, continuity, neighbours, phrases
from insights.labels import phrase_checker, prune
from insights.models import Placement, Run, Theme
from insights.runs import NotEnoughData
from insights.themes import assignment
from search.index import stored_vectors
from search.index.spaces import Space
from search.models import Deployment
from search.query import keywords
from search.registry import encoder_cache
from workspaces.models import Workspace

SAMPLE = 12_000
MIN_TEXTS = 20
QUOTES = 5
TEXTS_PER_LABEL = 100
FILLER_LABEL = "Praise or dislike with no detail"
# The map is judged by how many of a text's NEAR nearest are among its CLOSE nearest dots.
NEAR, CLOSE = 10, 50


@dataclass(frozen=True)
class Sample:
    records: Ids
    texts: list[str]
    repeats: Ids
    centre: Vectors
    vectors: Vectors  # Centred.


def run(job: Run, space: Space) -> None:
    deployment, workspace = space.deployment, job.workspace
    every = stored_vectors.every_record(deployment)
    # The work on the sample counts as much as placing as many records.
    job.advance(total=len(every) + 2 * min(len(every), SAMPLE))
    sample = _sample(deployment)
    nearest = neighbours.nearest_others(sample.vectors, max(NEAR, communities.links(SAMPLE)))[1]
    job.advance(done=job.total - len(every) - len(sample.records))
    places = projection.positions(sample.vectors, nearest)
    job.advance(report=_faithfulness(places, nearest))
    anchored = assignment.theme_ids(workspace, sample.records, is_anchor=True)
    themes = _save(deployment, sample, communities.fine(nearest, anchored), places)
    job.advance(done=job.total - len(every))
    anchors = assignment.Anchors.load(deployment)
    for block in stored_vectors.blocks(deployment, np.setdiff1d(every, sample.records)):
        anchors.place(*block.record_vectors())
        job.advance(done=min(job.done + stored_vectors.BLOCK, job.total))
    _drop_empty(workspace, set(themes))


def _sample(deployment: Deployment) -> Sample:
    """Samples the distinct texts.

    They are taken in order of their hashes, which is random, and much the same from one run to the
    next.
    """
    workspace = deployment.workspace
    distinct = workspace.feedback.values("text_hash").annotate(first=Min("id"), size=Count("id"))
    sizes = dict(distinct.order_by("text_hash").values_list("first", "size")[: 2 * SAMPLE])
    texts, firsts = bulk_rows.text_openings(workspace, list(sizes)), dict[str, int]()
    repeats: Counter[int] = Counter()
    for pk in (pk for pk in sizes if pk in texts and not phrases.is_filler(texts[pk])):
        words = " ".join(word for word in keywords.words(texts[pk]) if not word.isdigit())
        repeats[firsts.setdefault(words, pk)] += sizes[pk]
    records, vectors = stored_vectors.record_vectors(
        deployment, np.array(list(repeats)[:SAMPLE], np.int64)
    )
    if len(records) < MIN_TEXTS:
        raise NotEnoughData(
            f"Themes need at least {MIN_TEXTS} different texts that say something specific. "
            f"There are {len(records)} so far."
        )
    chosen, centre = records.tolist(), vectors.mean(axis=0)
    counts = np.array([repeats[pk] for pk in chosen])
    return Sample(
        records, [texts[pk] for pk in chosen], counts, centre, neighbours.centred(vectors, centre)
    )


def _save(deployment: Deployment, sample: Sample, found: Ids, places: Vectors) -> list[int]:
    workspace, known = deployment.workspace, deployment.workspace.themes.in_bulk()
    edited = {pk for pk, t in known.items() if t.given_label or t.is_hidden or t.merged_into_id}
    edited |= {theme.merged_into_id for theme in known.values() if theme.merged_into_id}
    fine = continuity.carried_over(assignment.theme_ids(workspace, sample.records), found, edited)
    names, which = np.unique(fine, return_inverse=True)
    earlier = [known[pk].parent_id if pk > 0 else None for pk in names.tolist()]
    grouped = communities.broad(np.array([_centre(sample, fine == name) for name in names]))
    broad = continuity.carried_over(np.array([p or 0 for p in earlier]), grouped, edited)
    described = _describe(deployment, sample, fine)
    parents = dict(zip(names.tolist(), broad.tolist(), strict=True))
    with writing(workspace.pk):
        # A record may have been deleted since its text was read.
        is_held = phrase_checker(workspace.pk)
        for fields in described.values():
            fields["found_label"] = prune(fields["found_label"], is_held)
        broad_ids = {}
        for parent in set(parents.values()):
            parts = [fields for name, fields in described.items() if parents[name] == parent]
            label = phrases.summary([fields["found_label"] for fields in parts])
            quotes = [fields["quotes"][0] for fields in parts][:QUOTES]
            broad_ids[parent] = _store(
                workspace, parent, is_broad=True, found_label=label, quotes=quotes
            )
        fine_ids = [
            _store(workspace, name, parent_id=broad_ids[parent], **described[name])
            for name, parent in parents.items()
        ]
        workspace.themes.get_or_create(is_filler=True, found_label=FILLER_LABEL)
        workspace.placements.filter(is_anchor=True).update(is_anchor=False)
        themes = np.array(fine_ids)[which]
        assignment.store(workspace, sample.records, themes, places * Placement.GRID, is_anchor=True)
    return [*broad_ids.values(), *fine_ids]


def _describe(deployment: Deployment, sample: Sample, labels: Ids) -> dict[int, dict[str, Any]]:
    """Returns each theme's label, quotes and variety, the largest theme first."""
    encoder, groups, described = encoder_cache.encoder(deployment.version), [], {}
    names, sizes = np.unique(labels, return_counts=True)
    for name in names[np.argsort(-sizes)].tolist():
        rows, centre = np.flatnonzero(labels == name), _centre(sample, labels == name)
        some = rows[:: 1 + len(rows) // TEXTS_PER_LABEL]
        groups.append(
            phrases.Group(
                [sample.texts[row] for row in some],
                centre,
                _dominant_category(deployment, sample.records[some]),
            )
        )
        variety = len(rows) / int(sample.repeats[rows].sum())
        described[name] = {"quotes": _quotes(sample, rows, centre), "variety": variety}
    found = phrases.labels(
        groups, lambda texts: neighbours.centred(encoder.short_queries(texts), sample.centre)
    )
    return {
        n: described[n] | {"found_label": label} for n, label in zip(described, found, strict=True)
    }


def _dominant_category(deployment: Deployment, records: Ids) -> str:
    found = deployment.workspace.feedback.filter(pk__in=records.tolist())
    [(name, size)] = Counter(found.values_list("category", flat=True)).most_common(1) or [("", 0)]
    is_telling = size >= 0.4 * len(records) and not masking.find(name, masking.EVERYTHING)
    return name.replace("_", " ") if is_telling else ""


def _quotes(sample: Sample, rows: Ids, centre: Vectors) -> list[int]:
    """Picks typical records that do not repeat each other."""
    typical = sample.vectors[rows] @ centre
    repeated, chosen = np.zeros(len(rows)), []
    for _ in range(min(QUOTES, len(rows))):
        best = int((typical - 0.4 * repeated).argmax())
        chosen.append(best)
        repeated = np.maximum(repeated, sample.vectors[rows] @ sample.vectors[rows[best]])
        typical[best] = -np.inf
    return list(sample.records[rows[chosen]].tolist())


def _centre(sample: Sample, members: np.typing.NDArray[np.bool_]) -> Vectors:
    return neighbours.centred(sample.vectors[members].mean(axis=0), np.zeros_like(sample.centre))


def _store(workspace: Workspace, name: int, **fields: object) -> int:
    if name > 0 and workspace.themes.filter(pk=name).update(**fields):
        return name
    return workspace.themes.create(**fields).pk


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


def _drop_empty(workspace: Workspace, current: set[int]) -> None:
    """Deletes the themes that this run did not find.

    One that a person has edited stays, in case its records come back.
    """
    gone = Theme.objects.filter(workspace=workspace, is_filler=False).exclude(pk__in=current)
    with writing(workspace.pk):
        gone.filter(given_label="", is_hidden=False, merged_into=None, merged=None).delete()
