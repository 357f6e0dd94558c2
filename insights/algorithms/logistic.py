"""Fits a logistic regression."""

import warnings
from typing import Any

import numpy as np

from core.arrays import Vectors

INVERSE_REGULARISATION = 30


def fit(vectors: Vectors, labels: Any, weights: Any = None) -> tuple[Vectors, Vectors]:
    """Returns weights and a bias for each label or, with two labels, for their difference."""
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    # NumPy's and SciPy's threads take turns here, and each spins while the other works.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(C=INVERSE_REGULARISATION).fit(vectors, labels, weights)
    return model.coef_.astype(np.float32), model.intercept_.astype(np.float32)
