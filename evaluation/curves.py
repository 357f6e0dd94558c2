"""Precision and recall at every threshold, averaged over searches."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Vectors

STEP = 0.002
THRESHOLDS = np.round(np.arange(-1, 1 + STEP / 2, STEP), 3)


class Tally(NamedTuple):
    """One search's results at each of THRESHOLDS."""

    right: NDArray[Any]
    returned: NDArray[Any]
    relevant: int
    automatic: float


class Point(NamedTuple):
    threshold: float | None
    precision: float
    recall: float
    f1: float


class Curve(NamedTuple):
    points: list[Point]
    best: Point
    automatic: Point


def curve(tallies: list[Tally]) -> Curve | None:
    """Returns the curve with its best threshold.

    It is None unless there is both something to find and something to keep out.
    """
    right, returned, relevant, automatic = map(np.array, zip(*tallies, strict=True))
    if not right.any() or (right == returned).all():
        return None
    precision, recall, f1 = _means(right, returned, relevant[:, None])
    points = [Point(*row) for row in np.column_stack([THRESHOLDS, precision, recall, f1]).tolist()]
    # The middle of equally good thresholds leaves the most room on either side.
    tied = np.flatnonzero(f1 == f1.max())
    own = np.arange(len(tallies))[:, None], _bins(automatic)[:, None]
    own_means = _means(right[own], returned[own], relevant[:, None])
    # Where recall stands still at either end, further points show nothing.
    shown = np.flatnonzero(
        (recall > 0) & (np.arange(len(recall)) >= np.argmax(recall < recall[0]) - 1)
    )
    return Curve(
        [points[index] for index in shown[:: 1 + len(shown) // 80]],
        points[tied[len(tied) // 2]],
        Point(None, *(float(mean[0]) for mean in own_means)),
    )


def _means(right: NDArray[Any], returned: NDArray[Any], relevant: NDArray[Any]) -> list[Any]:
    """Returns mean precision, recall and F1.

    A search that should find nothing has an F1 of 1 while it does, and no recall.
    """
    precision = (right / returned.clip(1)).sum(axis=0) / (returned > 0).sum(axis=0).clip(1)
    recall = (right / relevant.clip(1)).sum(axis=0) / np.count_nonzero(relevant)
    f1 = np.where(returned + relevant > 0, 2 * right / (returned + relevant).clip(1), 1)
    return [precision, recall, f1.mean(axis=0)]


def reaching(similarities: Vectors) -> NDArray[Any]:
    """Counts the similarities that reach each of THRESHOLDS."""
    counts = np.bincount(_bins(similarities), minlength=len(THRESHOLDS))
    return np.cumsum(counts[::-1], dtype=np.int32)[::-1]


def _bins(similarities: NDArray[Any]) -> NDArray[Any]:
    return np.digitize(similarities, THRESHOLDS[1:])
