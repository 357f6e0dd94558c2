"""Folds records that say nearly the same into the first of them."""

from collections import Counter, defaultdict

import numpy as np
import regex

from core import ids
from core.arrays import Ids, Vectors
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


def collapse(deployment: Deployment | None, records: Ids) -> dict[int, int]:
    """Return the records that stay, in order, each with the number of others that it stands for.

    Which records fold together does not depend on their order, so a chart agrees with a list.
    """
    found = Feedback.objects.filter(pk__in=ids.subquery(records)).order_by("-id")
    hashes = dict(found.values_list("id", "text_hash").iterator())
    newest_with: dict[str, int] = {}
    same = {pk: newest_with.setdefault(text_hash, pk) for pk, text_hash in hashes.items()}
    original_of = (
        _near_duplicates(deployment, list(newest_with.values())[:COMPARED]) if deployment else {}
    )
    first_in: dict[int, int] = {}
    leaders = (
        first_in.setdefault(original_of.get(same[pk], same[pk]), pk)
        for pk in records.tolist()
        if pk in same
    )
    return {pk: size - 1 for pk, size in Counter(leaders).items()}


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
