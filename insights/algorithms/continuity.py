"""Recognises earlier themes among those that have just been found, by their members."""

from collections.abc import Collection

import numpy as np

from core.arrays import Ids

UNKNOWN = 0
MIN_JACCARD = 0.2
# A new group with this share of its members from kept themes goes to the one that gave it most.
MIN_KEPT_SHARE = 0.5


def carried_over(earlier: Ids, found: Ids, kept: Collection[int]) -> Ids:
    """Returns each item's earlier id if its group goes on, and otherwise a negative id.

    `earlier` is UNKNOWN for an item that had none. A kept theme can have several groups.
    """
    from scipy.optimize import linear_sum_assignment

    ids, places = np.unique(earlier, return_inverse=True)
    is_kept = np.isin(ids, list(kept))
    shared = np.zeros((found.max() + 1, len(ids)))
    np.add.at(shared, (found, places), 1)
    is_taken = shared[:, is_kept].sum(axis=1) >= MIN_KEPT_SHARE * shared.sum(axis=1).clip(1)
    names = np.where(is_taken, ids[(shared * is_kept).argmax(axis=1)], -1 - np.arange(len(shared)))
    shared[:, is_kept | (ids == UNKNOWN)] = shared[is_taken] = 0
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    overlap = shared / either.clip(1)
    for group, place in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        if overlap[group, place] >= MIN_JACCARD:
            names[group] = ids[place]
    return np.asarray(names[found])
