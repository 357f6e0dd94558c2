"""Folds records that say nearly the same into the first of them."""

from collections import defaultdict

import numpy as np
import regex

from core import ids
from core.arrays import Ids, Vectors
from feedback.extracts import values
from feedback.models import Feedback
from search.index import stored_vectors
from search.models import Deployment, Embedding
from search.query import calibration
from search.statements.tone import NEGATIONS, NEUTRAL

# So many different texts are compared by meaning. After them, only the very same text is folded.
COMPARED = 10_000
BATCH_SIZE = 500
NEGATION = regex.compile(
    rf"""n['’]t\b|[不没沒未无無]|ない|ません|ไม่|않|없|\b(?:{"|".join(sorted(NEGATIONS))}|nahin?|nhi|नहीं
    |नाही|nicht|kein\w*|nie|pas|jamais|nunca|não|non|niet|geen|inte|ikke|не|нет|안|못|لا|لم)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)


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
    original_of = _near_duplicates(deployment, newest[compared].tolist()) if deployment else {}
    newest[compared] = [original_of.get(pk, pk) for pk in newest[compared].tolist()]
    _, firsts, sizes = np.unique(newest[texts], return_index=True, return_counts=True)
    order = np.argsort(firsts)
    return dict(zip(records[firsts[order]].tolist(), (sizes[order] - 1).tolist(), strict=True))


def _near_duplicates(deployment: Deployment, records: list[int]) -> dict[int, int]:
    """Map each record that is nearly the same as one with a lower id to that id."""
    if not (measured := calibration.stored(deployment)):
        return {}
    # Identical, give or take the spread of unrelated scores: about 0.93 with the default model.
    min_cosine = 1 - min(measured.spread, 0.08)
    embedded, vectors = stored_vectors.record_vectors(deployment, np.array(records, np.int64))
    original_of: dict[int, int] = {}
    for positions in _group_by_tone_and_negation(deployment, embedded):
        original_of |= _nearly_same(embedded[positions], vectors[positions], min_cosine)
    return original_of


def _group_by_tone_and_negation(deployment: Deployment, records: Ids) -> list[list[int]]:
    """Group the records' positions by tone and negation.

    To a model, "fixed" is nearly "not fixed".
    """
    own = Embedding.objects.filter(
        feedback__in=ids.subquery(records), version=deployment.version_id
    )
    tones = defaultdict(set)
    for pk, tone in own.exclude(tone=NEUTRAL).values_list("feedback", "tone"):
        tones[pk].add(tone)
    found = Feedback.objects.filter(pk__in=ids.subquery(records))
    negations = {
        pk: len(NEGATION.findall(text + more))
        for pk, text, more in found.values_list("id", "text", "attached_text").iterator(100)
    }
    groups = defaultdict(list)
    for position, pk in enumerate(records.tolist()):
        groups[frozenset(tones[pk]), negations.get(pk)].append(position)
    return list(groups.values())


def _nearly_same(records: Ids, vectors: Vectors, min_cosine: float) -> dict[int, int]:
    stays, original_of = np.ones(len(records), bool), {}
    for start in range(0, len(records), BATCH_SIZE):
        close = vectors[start : start + BATCH_SIZE] @ vectors[: start + BATCH_SIZE].T >= min_cosine
        for position, row in enumerate(close, start):
            if len(earlier := np.flatnonzero(row[:position] & stays[:position])):
                stays[position], original_of[int(records[position])] = (
                    False,
                    int(records[earlier[0]]),
                )
    return original_of
