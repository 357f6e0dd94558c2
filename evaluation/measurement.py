"""Runs searches whose answers are known through the same code as any other search."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from core.arrays import Ids, Vectors
from evaluation import curves, distances
from evaluation.cases import Case
from search.encoders.encoder import unit
from search.encoders.spec import ModelError, RateLimited
from search.index import spaces, stored_vectors
from search.models import Deployment
from search.query import calibration
from search.query.matcher import Matcher
from search.query.options import Mode, Options
from search.query.ranking import Ranking
from search.registry import encoder_cache

NEIGHBOURS = 3
SCORES_AT_ONCE = 4_000_000
LONGEST_WAIT = 60


@dataclass(frozen=True)
class Outcome:
    """The results and timings of one search with one model."""

    ranked: dict[str, list[int]]  # By mode.
    seconds: dict[str, float]
    neighbours: list[tuple[int, float]]  # The first results or, with none, the nearest misses.
    threshold: float  # The automatic one, for a search by meaning.
    raw_vector: Vectors


class Encoding(NamedTuple):
    """A search's vector, and when its encoding started and ended."""

    vector: Vectors
    started: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.started


class Evaluator:
    """Runs and scores searches with one deployment.

    It is calibrated first, so that no timing includes that.
    """

    def __init__(self, deployment: Deployment, k: int) -> None:
        self.deployment, self.k = deployment, k
        self.encoder = encoder_cache.encoder(deployment.version)
        self.space = spaces.Space(deployment)
        if not self.space.size:
            raise ModelError(f"{deployment.version.title} has not embedded any records.")
        self.calibration = calibration.current(self.space)

    def score(self, case: Case) -> float:
        """Returns the score of a search with default settings."""

        def encode(text: str) -> Vectors:
            return self._encode_with_retries(text, lambda: None).vector

        matcher = Matcher(
            self.space, case.text, Options(top_k=self.k), case.relevant.excluded, encode
        )
        return case.score(Ranking(matcher).page().records.tolist(), self.k)

    def run(self, case: Case, check_running: Callable[[], object]) -> Outcome:
        """Runs and times a search in each mode."""
        encodings: dict[str, Encoding] = {}
        matchers, results, seconds = {}, {}, {}

        def encode(text: str) -> Vectors:
            if text not in encodings:
                encodings[text] = self._encode_with_retries(text, check_running)
            return encodings[text].vector

        for mode in Mode:
            started, options = time.perf_counter(), Options(mode, self.k)
            matchers[mode] = Matcher(self.space, case.text, options, case.relevant.excluded, encode)
            ranking = Ranking(matchers[mode])
            results[mode] = list(ranking.results(ranking.page()))
            # Each mode is charged for the shared vector, and none for a wait on a rate limit.
            shared = encodings[matchers[mode].encoded_text]
            seconds[mode.value] = shared.seconds + time.perf_counter() - max(started, shared.ended)
        ranking = Ranking(matchers[Mode.HYBRID])
        first = results[Mode.HYBRID][:NEIGHBOURS] or ranking.results(ranking.nearest(NEIGHBOURS))
        return Outcome(
            {mode.value: [each.record.pk for each in found] for mode, found in results.items()},
            seconds,
            [(each.record.pk, round(each.similarity or 0, 3)) for each in first],
            matchers[Mode.SEMANTIC].automatic_threshold,
            matchers[Mode.HYBRID].raw_vector,
        )

    def count_matches(
        self,
        texts: Sequence[str],
        thresholds: Sequence[float | None],
        check_running: Callable[[], object],
    ) -> list[list[int]]:
        """Returns how many records each text finds with each fixed threshold.

        None stands for the automatic one. The stored threshold is not changed.
        """

        @cache
        def encode(text: str) -> Vectors:
            check_running()
            return self._encode_with_retries(text, check_running).vector

        def count(text: str, threshold: float | None) -> int:
            trial = copy.copy(self.deployment)
            trial.fixed_threshold = threshold
            matcher = Matcher(spaces.Space(trial), text, Options(), encode=encode)
            return len(Ranking(matcher).matches.records)

        return [[count(text, threshold) for threshold in thresholds] for text in texts]

    def by_distance(
        self, cases: list[Case], queries: Vectors, check_running: Callable[[], object]
    ) -> dict[str, list[list[int]]]:
        """Returns each search's ranking under each measure of distance."""

        def blocks() -> Iterator[tuple[Ids, Vectors]]:
            for block in self._blocks(cases, check_running):
                yield block.records, block.vectors * block.lengths[:, None]

        return distances.rankings(
            blocks, queries, [case.relevant.excluded for case in cases], self.k
        )

    def tallies(
        self, cases: list[Case], outcomes: list[Outcome], check_running: Callable[[], object]
    ) -> list[curves.Tally]:
        """Counts each search's right and returned records at every threshold."""
        queries = unit(np.array([outcome.raw_vector for outcome in outcomes]))
        counts = np.zeros((len(cases), 2, len(curves.THRESHOLDS)), np.int32)
        for block in self._blocks(cases, check_running):
            records, scores = block.best_parts(queries)
            for case, cosines, total in zip(cases, scores, counts, strict=True):
                counted = ~np.isin(records, case.relevant.excluded)
                right = counted & np.isin(records, case.relevant.ids)
                if case.wrong is not None:
                    counted &= right | np.isin(records, case.wrong.ids)
                total += [curves.reaching(cosines[right]), curves.reaching(cosines[counted])]
        return [
            curves.Tally(total[0], total[1], len(case.relevant), outcome.threshold)
            for case, outcome, total in zip(cases, outcomes, counts, strict=True)
        ]

    def _blocks(
        self, cases: list[Case], check_running: Callable[[], object]
    ) -> Iterator[stored_vectors.Block]:
        size = min(SCORES_AT_ONCE // len(cases), stored_vectors.BLOCK)
        for block in stored_vectors.blocks(self.deployment, size=size):
            check_running()
            yield block

    def _encode_with_retries(self, text: str, check_running: Callable[[], object]) -> Encoding:
        """Encodes a search, waiting out a provider's rate limit up to twice."""
        for tries_left in [2, 1, 0]:
            started = time.perf_counter()
            try:
                vector = self.encoder.raw_query(text)
                break
            except RateLimited as error:
                if not tries_left or error.retry_seconds > LONGEST_WAIT:
                    raise
                time.sleep(error.retry_seconds)
                check_running()
        return Encoding(vector, started, time.perf_counter())
