"""Learns where a topic ends from a few yeses and noes about records.

A logistic model scores each statement, and a record has the score of its best. So a no is about
all of a record's statements, and a yes about whichever the model finds likeliest. The model starts
from a prior, such as a search's scores, and marks pull it away.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Flags, Ids, Vectors

ENOUGH_MARKS = 30
# The share of a statement's vector that comes from its record. A short one mostly makes one point.
LONG_RECORD_SHARE, SHORT_RECORD_SHARE, SHORT_RECORD = 0.3, 0.95, 4
# A prior's scores are squeezed to within this, and then count for so many log-odds each.
PRIOR_LIMIT, PRIOR_WEIGHT = 5.0, 0.5
# The log-odds that a statement gains by lying towards the topic's middle, and the share of that
# middle that comes from the pool's matches rather than from the yeses.
TYPICAL_WEIGHT, POOL_SHARE = 6.0, 0.6
# How far marks can be expected to move the weights: of the vector, and of each of `traits`.
VECTOR_SPREAD = 5.0
TRAIT_SPREADS = np.array([0.2, 4.0, *[0.3] * 8], np.float32)
# Taking each record's best statement for its yes draws the boundary a little too tight.
ALLOWANCE = 0.5
PASSES, STEPS = 2, 5


@dataclass(frozen=True)
class Statements:
    """Columns with a row for each statement of some records. A record's are next to each other."""

    records: Ids
    codes: NDArray[Any]
    scales: Vectors  # A code times its scale is the statement's unit vector.
    weights: Vectors  # Weighted so, a record's vectors add up to one of unit length.
    tones: Vectors  # A column for each tone.
    priors: Vectors  # From 0, the prior leans to a match. A unit is the spread of unrelated texts.

    def where(self, rows: Ids | Flags) -> "Statements":
        return Statements(*(getattr(self, column.name)[rows] for column in fields(self)))

    @cached_property
    def firsts(self) -> Ids:
        return np.flatnonzero(np.diff(self.records, prepend=-1))

    @cached_property
    def sizes(self) -> Ids:
        return np.diff(self.firsts, append=len(self.records))

    @cached_property
    def vectors(self) -> Vectors:
        return self._in_context(self.codes * self.scales[:, None])

    @cached_property
    def traits(self) -> Vectors:
        """The prior, a constant, the statement's tone and its record's tones."""
        around = np.add.reduceat(self.tones, self.firsts) / self.sizes[:, None]
        priors = squeezed(self.priors)
        columns = priors, np.ones_like(priors), self.tones, around.repeat(self.sizes, axis=0)
        return np.asarray(np.column_stack(columns), np.float32)

    def along(self, direction: Vectors) -> Vectors:
        """Returns `vectors @ direction`, without the memory that those take."""
        return self._in_context((self.codes @ direction * self.scales)[:, None])[:, 0]

    def best(self, scores: Vectors) -> Ids:
        """Returns the row of each record's highest score."""
        highest = np.maximum.reduceat(scores, self.firsts).repeat(self.sizes)
        rows = np.flatnonzero(scores == highest)
        return rows[np.searchsorted(rows, self.firsts)]

    def _in_context(self, values: Vectors) -> Vectors:
        wholes = np.add.reduceat(values * self.weights[:, None], self.firsts)
        shares = np.where(self.sizes > SHORT_RECORD, LONG_RECORD_SHARE, SHORT_RECORD_SHARE)
        each = shares.astype(np.float32).repeat(self.sizes)[:, None]
        return np.asarray(values + each * (wholes.repeat(self.sizes, axis=0) - values), np.float32)


@dataclass(frozen=True)
class Boundary:
    """The weights of a statement's vector and of its traits."""

    by_vector: Vectors
    by_trait: Vectors

    def odds(self, statements: Statements) -> Vectors:
        """Returns each statement's log-odds of being about the topic."""
        found: Vectors = statements.along(self.by_vector) + statements.traits @ self.by_trait
        return found


@dataclass(frozen=True)
class Marks:
    """The statements of the marked records, and one answer for each record."""

    statements: Statements
    answers: Flags
    is_passed_over: Flags  # By statement: its record's yes was about another.


@dataclass(frozen=True)
class Pool:
    """What a topic is learned among."""

    query: Vectors  # A vector that is surely about it.
    statements: Statements  # Of the records that `thinned` keeps.
    background: Vectors  # The vectors of a few statements that were picked at random.

    @cached_property
    def centre(self) -> Vectors:
        found: Vectors = self.background.mean(axis=0)
        return found

    @cached_property
    def spread(self) -> float:
        """The unit in which vectors are measured, so that the same constants suit any model."""
        return max(float(np.linalg.norm(self.background - self.centre, axis=1).mean()), 0.05)

    def scaled(self, vectors: Vectors) -> Vectors:
        return (vectors - self.centre) / np.float32(self.spread)


def thinned(closeness: Vectors, whole: int) -> Ids:
    """Returns the positions of the `whole` closest records, and of ever fewer of the rest.

    Wherever a topic ends, many of them are near that end.
    """
    ranked = np.argsort(-closeness, kind="stable")
    further = whole * np.exp(np.arange(whole * np.log(max(len(ranked) / whole, 1))) / whole)
    kept = np.union1d(np.arange(whole), further.astype(np.int64))
    return np.sort(ranked[kept[kept < len(ranked)]])


def squeezed(priors: Vectors) -> Vectors:
    found: Vectors = PRIOR_LIMIT * np.tanh(priors / PRIOR_LIMIT)
    return found


def likelihoods(odds: Vectors) -> Vectors:
    found: Vectors = 1 / (1 + np.exp(-odds.clip(-30, 30)))
    return found


def learn(pool: Pool, marks: Marks) -> Boundary:
    """Fits a boundary to the marks. With none, it follows the prior."""
    by_trait = np.zeros(len(TRAIT_SPREADS), np.float32)
    by_trait[0] = PRIOR_WEIGHT
    start = fitted = Boundary(np.zeros_like(pool.centre), by_trait)
    if not len(marks.answers):
        return start
    if not marks.answers.any():
        return _fit(pool, marks, start)
    for done in range(PASSES):
        yeses = marks.statements.vectors[_best(marks, fitted.odds(marks.statements))[marks.answers]]
        middle = np.vstack([yeses, pool.query]).mean(axis=0)
        # The yeses lie near the boundary, since that is where questions are asked.
        if done and (is_match := fitted.odds(pool.statements) > 0).any():
            middle += POOL_SHARE * (pool.statements.vectors[is_match].mean(axis=0) - middle)
        middle -= pool.centre
        typical = TYPICAL_WEIGHT / pool.spread * middle / max(float(np.linalg.norm(middle)), 1e-6)
        by_trait[1] = -(yeses @ typical).mean()
        fitted = _fit(pool, marks, Boundary(typical, by_trait.copy()))
    return fitted


def _best(marks: Marks, odds: Vectors) -> Ids:
    return marks.statements.best(np.where(marks.is_passed_over, -np.inf, odds))


def _fit(pool: Pool, marks: Marks, start: Boundary) -> Boundary:
    """Moves the boundary by damped Newton steps, each on the records' best statements so far.

    The query is one more yes.
    """
    marked, width = marks.statements, len(pool.centre)
    usual = pool.statements.traits.mean(axis=0)
    usual[:2] = 0
    query_traits = usual.copy()
    query_traits[:2] = pool.statements.traits[:, 0].max(), 1
    vectors = np.vstack([marked.vectors, pool.query])
    traits = np.vstack([marked.traits, query_traits])
    before = vectors @ start.by_vector + traits @ start.by_trait
    features = np.hstack([VECTOR_SPREAD * pool.scaled(vectors), TRAIT_SPREADS * (traits - usual)])
    answers, moved = np.append(marks.answers, True), np.zeros(features.shape[1], np.float32)
    for step in range(STEPS):
        odds = before + features @ moved
        rows = np.append(_best(marks, odds[:-1]), -1)
        chances, best = likelihoods(odds[rows]), features[rows]
        curvatures = np.maximum(chances * (1 - chances), 0.05)
        aims = best @ moved + (answers - chances) / curvatures
        moved += (1 if step < 2 else 0.6) * (_ridge(best, aims, curvatures) - moved)
    by_vector = np.float32(VECTOR_SPREAD / pool.spread) * moved[:width]
    by_trait = TRAIT_SPREADS * moved[width:]
    by_trait[1] += ALLOWANCE - by_vector @ pool.centre - by_trait @ usual
    return Boundary(start.by_vector + by_vector, start.by_trait + by_trait)


def _ridge(features: Vectors, aims: Vectors, weights: Vectors) -> Vectors:
    """Solves a weighted ridge regression, by its rows or its columns, whichever are fewer."""
    rows, columns = features.shape
    if rows <= columns:
        found = features.T @ np.linalg.solve(features @ features.T + np.diag(1 / weights), aims)
    else:
        weighted = features.T * weights
        found = np.linalg.solve(weighted @ features + np.eye(columns), weighted @ aims)
    return np.asarray(found, np.float32)
