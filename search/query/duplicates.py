"""Folds records that say nearly the same into the first of them."""

from collections import Counter, defaultdict

import numpy as np
import regex

from core.arrays import Ids, Vectors
from feedback.models import Feedback
from search.index import ids, stored_vectors
from search.models import Deployment, Embedding
from search.query import calibration
from search.statements.tone import NEGATIONS, NEUTRAL

# So many different texts are compared by meaning. After them, only the very same text is folded.
COMPARED = 10_000
AT_ONCE = 500
NEGATION = regex.compile(
    rf"""n['’]t\b|[不没沒未无無]|ない|ません|ไม่|않|없|\b(?:{"|".join(sorted(NEGATIONS))}|nahin?|nhi|नहीं
    |नाही|nicht|kein\w*|nie|pas|jamais|nunca|não|non|niet|geen|inte|ikke|не|нет|안|못|لا|لم)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)


def collapse(deployment: Deployment | None, records: Ids) -> dict[int, int]:
    """The records that stay, in order, each with the number of others that it stands for.

    Which records fold together does not depend on their order, so a chart agrees with a list.
    """
    found = Feedback.objects.filter(pk__in=ids.subquery(records)).order_by("-id")
    hashes = dict(found.values_list("id", "text_hash").iterator())
    newest_with: dict[str, int] = {}
    same = {pk: newest_with.setdefault(text_hash, pk) for pk, text_hash in hashes.items()}
    like = _like(deployment, list(newest_with.values())[:COMPARED]) if deployment else {}
    first_in: dict[int, int] = {}
    leaders = (
        first_in.setdefault(like.get(same[pk], same[pk]), pk)
        for pk in records.tolist()
        if pk in same
    )
    return {pk: size - 1 for pk, size in Counter(leaders).items()}


def _like(deployment: Deployment, records: list[int]) -> dict[int, int]:
    """For each record that is nearly the same as one with a lower id, that id."""
    if not (measured := calibration.stored(deployment)):
        return {}
    # Identical, give or take the spread of unrelated scores: about 0.93 with the default model.
    least = 1 - min(measured.spread, 0.08)
    embedded, vectors = stored_vectors.whole(deployment, np.array(records, np.int64))
    like: dict[int, int] = {}
    for places in _agreeing(deployment, embedded):
        like |= _nearly_same(embedded[places], vectors[places], least)
    return like


def _agreeing(deployment: Deployment, records: Ids) -> list[list[int]]:
    """Groups their places by tone and negation: to a model, "fixed" is nearly "not fixed"."""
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
    for place, pk in enumerate(records.tolist()):
        groups[frozenset(tones[pk]), negations.get(pk)].append(place)
    return list(groups.values())


def _nearly_same(records: Ids, vectors: Vectors, least: float) -> dict[int, int]:
    stays, like = np.ones(len(records), bool), {}
    for start in range(0, len(records), AT_ONCE):
        close = vectors[start : start + AT_ONCE] @ vectors[: start + AT_ONCE].T >= least
        for place, row in enumerate(close, start):
            if len(earlier := np.flatnonzero(row[:place] & stays[:place])):
                stays[place], like[int(records[place])] = False, int(records[earlier[0]])
    return like
