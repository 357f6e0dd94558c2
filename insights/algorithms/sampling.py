"""Estimates how many records match from answers about a few that were drawn at random."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Vectors

Z = 1.645  # Of a 90% interval.


class Draws(NamedTuple):
    """Columns with a row for each answered draw, in the order drawn."""

    chances: Vectors
    likelihoods: Vectors
    expected: Vectors
    variances: Vectors
    answers: Flags


def interval(draws: Draws, size: int) -> tuple[float, float, float]:
    """Returns the estimated number of matches among `size` records, and its 90% bounds."""
    found = draws.answers.cumsum() - draws.answers
    each = found + draws.expected + (draws.answers - draws.likelihoods) / draws.chances
    count, margin = each.mean(), Z * each.std() / len(each) ** 0.5
    count, low, high = np.clip([count, count - margin, count + margin], draws.answers.sum(), size)
    return count, low, high
