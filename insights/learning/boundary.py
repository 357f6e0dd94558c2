"""Learns where a topic ends from a few yeses and noes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from insights.learning import logistic
from search.encoders.spec import Vectors

# Records picked at random are taken for noes, with little weight, since most are.
BACKGROUND = 300
BACKGROUND_WEIGHT = 0.1
CLEARLY_OUTSIDE = 0.7
# Those noes tighten the boundary a little too much, and this loosens it again.
ALLOWANCE = 0.3
# A count's range takes in the records that are this likely, and leaves out the rest.
POSSIBLE, SURE = 0.2, 0.8


@dataclass(frozen=True)
class Boundary:
    weights: Vectors
    bias: float

    def likelihoods(self, vectors: Vectors) -> Vectors:
        chances: Vectors = 1 / (1 + np.exp(-(vectors @ self.weights + self.bias).clip(-30, 30)))
        return chances


def around(query: Vectors, threshold: float, spread: float) -> Boundary:
    """That of a plain search."""
    return Boundary(query / spread, -threshold / spread)


def learn(query: Vectors, marked: Vectors, answers: NDArray[np.bool_], pool: Vectors) -> Boundary:
    """`pool` is a fair sample of the workspace. There must be a yes."""
    centre = pool.mean(axis=0)
    # In units of the pool's own spread, so that the same firmness suits any model.
    scale = max(float(np.linalg.norm(pool[:1000] - centre, axis=1).mean()), 0.05)
    towards = marked[answers].mean(axis=0) - centre
    closeness = (pool[:BACKGROUND] - centre) @ towards
    lowest_yes = np.quantile((marked[answers] - centre) @ towards, 0.1)
    background = pool[:BACKGROUND][closeness < CLEARLY_OUTSIDE * lowest_yes]
    examples = np.vstack([query, marked, background, centre])
    labels = np.concatenate([[True], answers, np.zeros(len(background) + 1, bool)])
    weights = np.where(np.arange(len(labels)) <= len(marked), 1, BACKGROUND_WEIGHT)
    [direction], [bias] = logistic.fit((examples - centre) / scale, labels, weights)
    return Boundary(direction / scale, float(bias + ALLOWANCE - direction @ centre / scale))
