"""Learns a workspace's categories from the records that have one."""

import io
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Vectors
from insights.algorithms import logistic
from insights.algorithms.neighbours import centred

# A record that is less like its suggested category than all but this share of known ones are
# is probably about something else, however sure the classifier is that the others fit worse.
OUTLIER_QUANTILE = 0.01


@dataclass(frozen=True)
class Classifier:
    centre: Vectors
    weights: Vectors
    biases: Vectors
    means: Vectors
    least_likeness: NDArray[Any]

    @classmethod
    def learn(cls, vectors: Vectors, labels: Ids) -> Self:
        """Fits a classifier. Labels count up from 0, and each has two records or more."""
        centre = vectors.mean(axis=0)
        rest = centred(vectors, centre)
        weights, biases = logistic.fit(rest, labels)
        if len(weights) == 1:  # With two categories, only their difference is given.
            weights, biases = np.vstack([0 * weights, weights]), np.hstack([0 * biases, biases])
        sums = np.zeros_like(weights)
        np.add.at(sums, labels, rest)
        likeness = (rest * centred(sums[labels], rest)).sum(axis=1)
        return cls(
            centre,
            weights,
            biases,
            centred(sums, 0 * centre),
            np.quantile(likeness, OUTLIER_QUANTILE),
        )

    def suggest(self, vectors: Vectors) -> tuple[Ids, Vectors]:
        """Returns each record's likeliest label, and the confidence in it."""
        rest = centred(vectors, self.centre)
        scores = rest @ self.weights.T + self.biases
        labels = scores.argmax(axis=1)
        confidence = 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
        is_familiar = (rest * self.means[labels]).sum(axis=1) >= self.least_likeness
        return labels, np.where(is_familiar, confidence, confidence * 0.4)

    def packed(self) -> bytes:
        np.savez(buffer := io.BytesIO(), **vars(self))
        return buffer.getvalue()

    @classmethod
    def unpacked(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content)))
