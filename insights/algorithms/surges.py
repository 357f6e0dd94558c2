"""Finds neighbourhoods of statements in which recent records are more common than chance allows.

A neighbourhood is whatever a short random walk from one statement reaches, along the links
between nearest neighbours. It follows a subject's own shape, and knows no theme's borders.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Vectors
from insights.algorithms import anomalies, neighbours

LINKS = 10
STEPS = 16
DIMENSIONS = 128
# A statement such as "It broke again" takes this much of its meaning from its record.
CONTEXT = 0.5
# How far praise is set apart from the other tones, which often say the same thing in other words.
PRAISE_APART = 0.3
# In records. Each neighbourhood is tried at every size, with an edge that fades.
SIZES = [8, 16, 32, 64, 128, 256]
USUAL_SIZE = 32
REACH = 2 * SIZES[-1]
# Recent records may be this much longer than the others by chance, or by the surge itself.
LONGER = 1.15
# A walk can stray into another surge, or miss a record. These are shares of the cosine that the
# core's own statements have with its centre: the least to stay, and to be added.
TYPICAL, CLOSE = 0.5, 0.7
MAX_SEEDS = 400
MAX_TRIES = 20
LEFT_OUT = -1


class Surge(NamedTuple):
    statements: Ids  # The row of each recent record's most central statement.
    earlier: int  # How many earlier records the neighbourhood has.
    expected: float
    p_value: float


class Graph:
    """Statements, each linked to its nearest. A record's statements must be next to each other."""

    def __init__(self, records: Ids, vectors: Vectors, is_praise: NDArray[np.bool_]) -> None:
        from scipy import sparse

        self.records, self._firsts, self._owners = np.unique(
            records, return_index=True, return_inverse=True
        )
        self._lengths = np.bincount(self._owners)
        own = _reduced(vectors)
        self.record_vectors = _unit(np.add.reduceat(own, self._firsts))
        self._placed = placed = _unit(own + CONTEXT * self.record_vectors[self._owners])
        side = np.where(is_praise, PRAISE_APART, -PRAISE_APART).astype(np.float32)
        nearest = neighbours.nearest_others(np.column_stack([placed, side]), LINKS)[1]
        count, k = nearest.shape
        edges = np.ones(count * k, np.float32), nearest.ravel(), np.arange(count + 1) * k
        links = sparse.csr_matrix(edges, (count, count))
        links = links + links.T
        self._step = sparse.diags(1 / np.asarray(links.sum(axis=1)).ravel()) @ links

    def surges(self, periods: Ids, max_p_value: float) -> list[Surge]:
        """Returns the neighbourhoods that stand out in the last period, clearest first.

        `periods` has a number from 0 up, or LEFT_OUT, for each of `self.records`.
        """
        is_counted, is_recent = periods != LEFT_OUT, periods == periods.max()
        if (
            min((is_counted & is_recent).sum(), (is_counted & ~is_recent).sum())
            < anomalies.LEAST_RECORDS
        ):
            return []
        # Longer records are in more neighbourhoods, whatever they are about.
        share = max(
            is_recent.sum() / is_counted.sum(),
            self._lengths[is_recent].sum() / self._lengths[is_counted].sum() / LONGER,
        )
        seeds = np.random.default_rng(0).permutation(np.flatnonzero(is_recent[self._owners]))
        seeds = seeds[:MAX_SEEDS]
        closeness = self._walk(seeds)
        by_record = np.maximum.reduceat(closeness, self._firsts, axis=1) * is_counted
        # The seed was chosen for being recent, so it is no evidence.
        by_record[np.arange(len(seeds)), self._owners[seeds]] = 0
        ranked = _ranked(by_record)
        ranked_periods = np.where(
            np.take_along_axis(by_record, ranked, 1), periods[ranked], LEFT_OUT
        )
        totals = np.bincount(periods[is_counted])

        found: list[Surge] = []
        for _ in range(MAX_TRIES):
            p_values = _p_values(ranked_periods, totals, share)
            seed, size = np.unravel_index(p_values.argmin(), p_values.shape)
            if (p_value := float(p_values[seed, size])) >= max_p_value:
                break
            near = ranked[seed][ranked_periods[seed] != LEFT_OUT][: 2 * SIZES[size]]
            near = np.append(self._owners[seeds[seed]], near[: _edge(is_recent[near], share)])
            rows = np.array([self._closest(closeness[seed], each) for each in near])
            rows = self._tidied(rows, is_recent, is_counted)
            members = rows[is_recent[self._owners[rows]]]
            earlier = len(rows) - len(members)
            expected = float(earlier * share / (1 - share))
            if len(members) >= max(anomalies.LEAST_RECORDS, anomalies.MIN_GROWTH * expected):
                found.append(Surge(members, earlier, expected, p_value))
            # The next must stand out without these.
            ranked_periods[np.isin(ranked, self._owners[members])] = LEFT_OUT
        return found

    def _walk(self, seeds: Ids) -> Vectors:
        """Returns, for each seed, the chance that a walk from each statement ends there."""
        chances = np.zeros((len(self._owners), len(seeds)), np.float32)
        chances[seeds, np.arange(len(seeds))] = 1
        for _ in range(STEPS):
            chances = self._step @ chances
        return np.ascontiguousarray(chances.T)

    def _tidied(
        self, rows: Ids, is_recent: NDArray[np.bool_], is_counted: NDArray[np.bool_]
    ) -> Ids:
        """Drops the statements that are unlike the surge's core, and adds close ones it missed."""
        recent = rows[is_recent[self._owners[rows]]]
        core = recent[: (len(recent) + 1) // 2]
        cosines = self._placed @ self._placed[core].mean(axis=0)
        cosines /= np.median(cosines[core])
        rows = np.extract(cosines[rows] >= TYPICAL, rows)
        best = np.maximum.reduceat(cosines, self._firsts) * is_counted
        missed = np.setdiff1d(np.flatnonzero(best >= CLOSE), self._owners[rows])
        if not len(missed) or is_recent[missed].mean() < is_recent[self._owners[rows]].mean() / 2:
            return rows
        return np.append(rows, [self._closest(cosines, each) for each in missed])

    def _closest(self, closeness: Vectors, record: int) -> int:
        first = self._firsts[record]
        return int(first + closeness[first : first + self._lengths[record]].argmax())


def _p_values(ranked_periods: Ids, totals: Ids, share: float) -> NDArray[np.float64]:
    """Tests each neighbourhood at each size, given the periods of its records from the centre."""
    from scipy import special

    ranks = np.arange(ranked_periods.shape[1])
    weights = 1 / (1 + (ranks[:, None] / np.array(SIZES)) ** 4)
    counts = np.stack([(ranked_periods == n) @ weights for n in range(len(totals))], axis=-1)
    # As the number of whole records that would tell as much.
    squares = ((ranked_periods >= 0) @ weights**2).clip(1e-9)
    counts = (counts * (counts.sum(axis=-1) / squares)[..., None]).reshape(-1, len(totals))
    swing = anomalies.dispersion(counts[:, :-1], totals[:-1])
    now, before = counts[:, -1] / swing, counts[:, :-1].sum(axis=1) / swing
    p_values = special.betainc(now.clip(1e-9), before + 1, share)
    # There is room for more small neighbourhoods than large, and so for more flukes among them.
    return np.asarray(p_values.reshape(-1, len(SIZES)) * USUAL_SIZE / SIZES)


def _edge(is_recent: NDArray[np.bool_], share: float) -> int:
    """Returns how many records from the centre make the excess of recent ones likeliest."""
    from scipy.special import rel_entr

    sizes = np.arange(1, len(is_recent) + 1)
    rates = np.maximum(is_recent.cumsum() / sizes, share)
    return int((sizes * (rel_entr(rates, share) + rel_entr(1 - rates, 1 - share))).argmax()) + 1


def _ranked(scores: Vectors) -> Ids:
    reach = min(REACH, scores.shape[1])
    best = np.argpartition(-scores, reach - 1, axis=1)[:, :reach]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)


def _reduced(vectors: Vectors) -> Vectors:
    """Keeps the directions in which the vectors differ most, which makes the links quicker."""
    own = neighbours.centred(vectors, vectors.mean(axis=0))
    return _unit(own @ np.linalg.eigh(own.T @ own)[1][:, -DIMENSIONS:])


def _unit(vectors: NDArray[Any]) -> Vectors:
    return neighbours.centred(vectors, np.zeros(vectors.shape[1], np.float32))
