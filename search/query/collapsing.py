"""Folds records that say nearly the same into the first of them."""

from collections import Counter

import numpy as np

from feedback.models import Feedback
from search.encoders.spec import Ids
from search.index import ids, stored
from search.models import Deployment
from search.query import calibration

# So many different texts are compared by meaning. After them, only the very same text is folded.
COMPARED = 10_000
AT_ONCE = 500


def collapse(
    deployment: Deployment | None, records: Ids, compared: int = COMPARED
) -> dict[int, int]:
    """The records that stay, in order, each with the number of others that it stands for."""
    found = Feedback.objects.filter(pk__in=ids.subquery(records))
    hashes = dict(found.values_list("id", "text_hash").iterator())
    first_with: dict[str, int] = {}
    leaders = [first_with.setdefault(hashes[pk], pk) for pk in records.tolist() if pk in hashes]
    like = _first_like(deployment, list(first_with.values())[:compared]) if deployment else {}
    return {pk: size - 1 for pk, size in Counter(like.get(pk, pk) for pk in leaders).items()}


def _first_like(deployment: Deployment, records: list[int]) -> dict[int, int]:
    if not (measured := calibration.stored(deployment)):
        return {}
    # Identical, give or take the spread of unrelated scores: about 0.93 with the default model.
    least = 1 - min(measured.spread, 0.08)
    embedded, vectors = stored.whole(deployment, np.array(records, np.int64))
    ordered = np.array(records, np.int64)[np.isin(records, embedded)]
    vectors, stays, like = (
        vectors[np.searchsorted(embedded, ordered)],
        np.ones(len(ordered), bool),
        {},
    )
    for start in range(0, len(ordered), AT_ONCE):
        close = vectors[start : start + AT_ONCE] @ vectors[: start + AT_ONCE].T >= least
        for place, row in enumerate(close, start):
            if len(earlier := np.flatnonzero(row[:place] & stays[:place])):
                stays[place], like[int(ordered[place])] = False, int(ordered[earlier[0]])
    return like
