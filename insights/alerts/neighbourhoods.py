"""Searches a sample of a workspace's statements for surges, whatever themes they are in."""

import re
from typing import NamedTuple

import numpy as np

from core import ids
from core.arrays import Ids
from insights.alerts.windows import EARLIER_PERIODS, Window
from insights.algorithms import neighbours, phrases, substance
from insights.algorithms.surges import LEFT_OUT, Graph, Surge
from insights.themes import examples, naming, statements
from insights.themes.lens import Lens
from insights.themes.statements import Statements
from search.index.spaces import Space
from search.statements.tone import PRAISE

MAX_STATEMENTS = 15_000
# Of each window, however small a part of the whole it is.
RECENT_STATEMENTS = 800
# With this, about one quiet week in 25 has a neighbourhood that stands out.
MAX_P_VALUE = 5e-5
REFERENCE_LETTERS = 12


class Crowd(NamedTuple):
    """Recent statements that are alike, and too many for chance."""

    statements: Statements  # One for each text.
    records: Ids  # With those that repeat such a text.
    surge: Surge


class Sample:
    """The statements of some of the records in these windows. `records` are all, in order."""

    def __init__(self, space: Space, records: Ids, windows: list[Window]) -> None:
        self._deployment, self._records = space.deployment, records
        per_record = max(space.size / len(records), 1)
        shuffled = np.random.default_rng(0).permutation(len(records))
        is_counted = np.any([window.periods != LEFT_OUT for window in windows], axis=0)
        self._even = shuffled[is_counted[shuffled]][: int(MAX_STATEMENTS / per_record)]
        most = int(RECENT_STATEMENTS / per_record) + 1
        recent = [shuffled[window.is_recent[shuffled]][:most] for window in windows]
        self._extra = dict(zip(windows, recent, strict=True))
        chosen = records[np.unique(np.concatenate([self._even, *recent]))]
        said = statements.read(space.deployment, chosen)
        self._said = said = said.where(np.array([_makes_a_point(t) for t in said.texts], bool))
        self._graph = None
        if len(said.records) > 1:
            self._graph = Graph(said.records, said.vectors, said.tones == PRAISE)
        rows = space.deployment.workspace.feedback.filter(pk__in=ids.subquery(chosen))
        self._hashes = dict(rows.values_list("id", "text_hash"))

    def crowds(self, window: Window) -> list[Crowd]:
        if not (graph := self._graph):
            return []
        places = np.searchsorted(self._records, graph.records)
        is_own = np.isin(places, self._even) | np.isin(places, self._extra[window])
        periods = np.where(is_own, window.periods[places], LEFT_OUT)
        hashes = [self._hashes.get(pk, "") for pk in graph.records.tolist()]
        texts = np.unique(hashes, return_inverse=True)[1]
        # One text that is sent many times is no surge.
        firsts = np.unique(texts * (EARLIER_PERIODS + 2) + periods, return_index=True)[1]
        distinct = np.full(len(periods), LEFT_OUT)
        distinct[firsts] = periods[firsts]
        if distinct.max() < EARLIER_PERIODS:
            return []
        found = []
        for surge in graph.surges(distinct, MAX_P_VALUE / window.strictness):
            own = self._said.where(np.sort(surge.statements))
            is_copy = np.isin(texts, texts[np.isin(graph.records, own.records)])
            records = graph.records[is_copy & (periods == EARLIER_PERIODS)]
            found.append(Crowd(own, records, surge))
        return found

    def likeness(self, first: Ids, second: Ids) -> float:
        """Returns the cosine between what two sets of records say."""
        if not (graph := self._graph):
            return 0
        sums = [
            graph.record_vectors[np.isin(graph.records, each)].sum(axis=0)
            for each in [first, second]
        ]
        one, other = neighbours.centred(np.array(sums), np.zeros_like(sums[0]))
        return float(one @ other)

    def label(self, crowd: Crowd) -> str:
        """Returns a phrase from the crowd's statements that names it."""
        lens = Lens.fit(self._said, examples.judge(self._deployment).centre)
        [found] = naming.labels(
            self._deployment, lens, self._said, [np.sort(crowd.surge.statements)]
        )
        return found[0] if found else phrases.NO_LABEL


def _makes_a_point(text: str) -> bool:
    """Tells a statement from "Thanks!" and from a bare reference, such as "Order A-1234."."""
    is_reference = re.search(r"\d{3}", text) and sum(map(str.isalpha, text)) < REFERENCE_LETTERS
    return not is_reference and not substance.is_filler(text)
