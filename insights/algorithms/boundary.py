"""Learns where a topic ends from a few yeses and noes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Vectors
from insights.algorithms import logistic

# Records picked at random are taken for noes, with little weight, since most are.
BACKGROUND = 300
BACKGROUND_WEIGHT = 0.1
CLEARLY_OUTSIDE = 0.7
# Those noes tighten the boundary a little too much, and this loosens it again.
ALLOWANCE = 0.3
# A count's range takes in the records that are this likely, and leaves out the rest.
POSSIBLE, SURE = 0.2, 0.8
ENOUGH_MARKS = 30
# The search's log-odds stay within the first, and the second makes them the size of a vector.
ODDS_LIMIT, ODDS_SCALE = 4.0, 0.1


@dataclass(frozen=True)
class Boundary:
    """A logistic model on a record's vector and on the search's own log-odds for it."""

    weights: Vectors
    bias: float
    search_weight: float

    def likelihoods(self, vectors: Vectors, search_odds: Vectors) -> Vectors:
        odds = vectors @ self.weights + self.bias + self.search_weight * search_odds
        chances: Vectors = 1 / (1 + np.exp(-odds.clip(-30, 30)))
        return chances

    def tempered(self, marks: int) -> "Boundary":
        """Blends this with the search's boundary, which ENOUGH_MARKS replace entirely."""
        share = min(marks / ENOUGH_MARKS, 1)
        return Boundary(
            share * self.weights, share * self.bias, share * self.search_weight + 1 - share
        )


class Examples(NamedTuple):
    vectors: Vectors
    search_odds: Vectors


def from_search(dimension: int) -> Boundary:
    """Returns the boundary that follows the search alone."""
    return Boundary(np.zeros(dimension, np.float32), 0, 1)


def learn(query: Vectors, marked: Examples, answers: NDArray[np.bool_], pool: Examples) -> Boundary:
    """Fits a boundary to the marks, which must include a yes. `pool` is a random sample."""
    centre = pool.vectors.mean(axis=0)
    # In units of the pool's own spread, so that the same regularisation suits any model.
    scale = max(float(np.linalg.norm(pool.vectors[:1000] - centre, axis=1).mean()), 0.05)
    towards = marked.vectors[answers].mean(axis=0) - centre
    closeness = (pool.vectors[:BACKGROUND] - centre) @ towards
    lowest_yes = np.quantile((marked.vectors[answers] - centre) @ towards, 0.1)
    is_outside = (closeness < CLEARLY_OUTSIDE * lowest_yes) & (pool.search_odds[:BACKGROUND] < 0)
    outside = np.flatnonzero(is_outside)
    vectors = np.vstack([query, marked.vectors, pool.vectors[outside], centre])
    odds = np.concatenate(
        [[ODDS_LIMIT], marked.search_odds, pool.search_odds[outside], [-ODDS_LIMIT]]
    )
    labels = np.concatenate([[True], answers, np.zeros(len(outside) + 1, bool)])
    weights = np.where(np.arange(len(labels)) <= len(answers), 1, BACKGROUND_WEIGHT)
    features = np.column_stack([(vectors - centre) / scale, ODDS_SCALE * odds])
    [fitted], [bias] = logistic.fit(features, labels, weights)
    direction, bias = fitted[:-1] / scale, bias + ALLOWANCE - fitted[:-1] @ centre / scale
    return Boundary(direction, float(bias), ODDS_SCALE * float(fitted[-1]))
