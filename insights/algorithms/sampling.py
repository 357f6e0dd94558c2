"""Estimates how many records match from answers about a few that were drawn at random.

Each draw gives an unbiased estimate by itself, however wrong the model is: the matches found so
far, plus those that the model expects among the rest, plus the model's error about the drawn record
divided by its chance of being drawn. So the model may change between draws.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags

Numbers = NDArray[np.float64]

Z = 1.645  # Of a 90% interval.
# So much of the chance is spread evenly, since a model can be sure and wrong.
EVEN_SHARE = 0.05
# And a record that it is sure of as a match still counts as this doubtful.
LEAST_DOUBT = 0.2


class Pick(NamedTuple):
    position: int
    chance: float
    likelihood: float
    expected: float  # Matches among the records that had not been drawn before it.
    variance: float  # Of its estimate, if the model is right.


class Draws(NamedTuple):
    """Columns with a row for each answered draw, in the order drawn."""

    chances: Numbers
    likelihoods: Numbers
    expected: Numbers
    variances: Numbers
    answers: Flags


def draw(likelihoods: Numbers, count: int, rng: np.random.Generator) -> list[Pick]:
    """Draws records one after another. Doubtful ones are likelier, and every one has a chance."""
    doubts = (likelihoods * (1 - likelihoods)).clip(1e-9)
    weights = np.sqrt(doubts + LEAST_DOUBT * likelihoods**2)
    weights += EVEN_SHARE / (1 - EVEN_SHARE) * weights.mean()
    # Those whose clocks ring first, at these rates, are a sample without replacement.
    clocks = rng.exponential(size=len(weights)) / weights
    first = np.argpartition(clocks, min(count, len(clocks)) - 1)[:count]
    weight, expected, risk = weights.sum(), likelihoods.sum(), (doubts / weights).sum()
    picks = []
    for each in first[np.argsort(clocks[first])].tolist():
        picks.append(Pick(each, weights[each] / weight, likelihoods[each], expected, risk * weight))
        weight -= weights[each]
        expected -= likelihoods[each]
        risk -= doubts[each] / weights[each]
    return picks


def interval(draws: Draws, size: int) -> tuple[float, float, float]:
    """Returns the estimated number of matches among `size` records, and its 90% bounds."""
    turns = np.arange(1, len(draws.answers) + 1)
    found = draws.answers.cumsum() - draws.answers
    each = found + draws.expected + (draws.answers - draws.likelihoods) / draws.chances
    # Later draws are aimed better, and leave less unknown. The weights depend on no answer.
    weights = np.cbrt(turns) / np.maximum(size - turns + 1.0, 1) ** 2
    weights /= weights.sum()
    estimate = weights @ each
    # A few answers may all agree with the model by luck, so its own doubt is the least there is.
    seen = weights**2 @ (each - estimate) ** 2 / (1 - weights @ weights)
    variance = max(seen, weights**2 @ draws.variances)
    least, most = draws.answers.sum(), size - (~draws.answers).sum()
    count = np.clip(estimate, least, most)
    # On the scale of square roots, since a count is likelier to be too low by much than too high.
    root = np.sqrt(max(count, 1))
    margin = Z * np.sqrt(variance) / (2 * root)
    low, high = np.clip([max(root - margin, 0) ** 2, (root + margin) ** 2], least, most)
    return float(count), float(min(low, count)), float(high)
