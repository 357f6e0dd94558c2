"""Recognises earlier themes among those that have just been found, by their members."""

from collections.abc import Collection

import numpy as np

from core.arrays import Ids

UNKNOWN = 0
MIN_JACCARD = 0.2
# A new group with this share of its members from one edited theme is still that theme.
MIN_EDITED_SHARE = 0.6


def carried_over(earlier: Ids, found: Ids, edited: Collection[int]) -> Ids:
    """Returns each item's earlier id if its group goes on, and otherwise a negative id.

    `earlier` is UNKNOWN for an item that had none. A theme that a person has edited neither
    splits nor is swallowed by another.
    """
    from scipy.optimize import linear_sum_assignment

    ids, places = np.unique(earlier, return_inverse=True)
    shared = np.zeros((found.max() + 1, len(ids)))
    np.add.at(shared, (found, places), 1)
    sizes = shared.sum(axis=1)
    shared[:, ids == UNKNOWN] = 0
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    overlap = shared / either.clip(1)
    names = -1 - np.arange(len(shared))
    for group, place in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        if overlap[group, place] >= MIN_JACCARD:
            names[group] = ids[place]
    for group in np.flatnonzero(names < 0):
        place = shared[group].argmax()
        if ids[place] in edited and shared[group, place] >= MIN_EDITED_SHARE * sizes[group]:
            names[group] = ids[place]
    lost = np.isin(earlier, list(set(edited) - set(names.tolist())))
    return np.where(lost, earlier, names[found])
