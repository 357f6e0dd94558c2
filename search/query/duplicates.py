"""Folds records that say nearly the same into the first of them."""

import numpy as np

from core.arrays import Ids, Vectors
from feedback.extracts import values
from search.index.quantized_index import NO_TONE, Contents
from search.index.spaces import Space
from search.models import Deployment
from search.query import calibration, negations
from search.statements.tone import NEUTRAL

# So many different texts are compared by meaning. After them, only the very same text is folded.
COMPARED = 10_000
BATCH_SIZE = 500


def collapse(workspace_id: int, deployment: Deployment | None, records: Ids) -> dict[int, int]:
    """Return the records that stay, in order, each with the number of others that it stands for.

    Which records fold together does not depend on their order, so a chart agrees with a list.
    """
    every = values.texts_by_record(workspace_id)
    if not len(every["records"]):
        return {}
    places = np.searchsorted(every["records"], records)
    exists = every["records"].take(places, mode="clip") == records
    records = records[exists]
    distinct, texts = np.unique(every["hashes"][places[exists]], return_inverse=True)
    newest = np.zeros(len(distinct), np.int64)
    np.maximum.at(newest, texts, records)
    compared = np.argsort(newest)[-COMPARED:]
    original_of = _near_duplicates(deployment, newest[compared]) if deployment else {}
    newest[compared] = [original_of.get(pk, pk) for pk in newest[compared].tolist()]
    _, firsts, sizes = np.unique(newest[texts], return_index=True, return_counts=True)
    order = np.argsort(firsts)
    return dict(zip(records[firsts[order]].tolist(), (sizes[order] - 1).tolist(), strict=True))


def _near_duplicates(deployment: Deployment, records: Ids) -> dict[int, int]:
    """Map each record that is nearly the same as one with a lower id to that id."""
    if not (measured := calibration.stored(deployment)):
        return {}
    # Identical, give or take the spread of unrelated scores: about 0.93 with the default model.
    min_cosine = 1 - min(measured.spread, 0.08)
    contents = Space(deployment).contents
    rows = contents.rows_for_records(records)
    embedded, vectors = contents.record_vectors(rows)
    # Only those with as many negations and the same tones are compared.
    negated = negations.counts(deployment.workspace_id, embedded)
    pairs = np.column_stack([negated, _tone_sets(contents, rows, embedded)])
    _, kinds = np.unique(pairs, axis=0, return_inverse=True)
    original_of: dict[int, int] = {}
    for kind in np.unique(kinds):
        own = np.flatnonzero(kinds == kind)
        original_of |= _nearly_same(embedded[own], vectors[own], min_cosine)
    return original_of


def _tone_sets(contents: Contents, rows: Ids, records: Ids) -> Ids:
    """Return, for each record, a bit for each of its tones other than neutral."""
    rows = rows[contents.statements.tones[rows] != NEUTRAL]
    places = np.searchsorted(records, contents.statements.records[rows])
    bits = np.zeros(len(records), np.int64)
    # NO_TONE is the lowest, and takes the first bit.
    tones = contents.statements.tones[rows].astype(np.int64) - NO_TONE
    np.bitwise_or.at(bits, places, 1 << tones)
    return bits


def _nearly_same(records: Ids, vectors: Vectors, min_cosine: float) -> dict[int, int]:
    stays, original_of = np.ones(len(records), bool), {}
    for start in range(0, len(records), BATCH_SIZE):
        close = vectors[start : start + BATCH_SIZE] @ vectors[: start + BATCH_SIZE].T >= min_cosine
        # Each is close to itself, so most have no earlier one to look at.
        has_earlier = close.argmax(axis=1) < np.arange(start, start + len(close))
        for position in (start + np.flatnonzero(has_earlier)).tolist():
            earlier = np.flatnonzero(close[position - start, :position] & stays[:position])
            if len(earlier):
                stays[position] = False
                original_of[int(records[position])] = int(records[earlier[0]])
    return original_of
