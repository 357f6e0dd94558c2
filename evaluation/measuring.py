"""Runs searches whose answers are known through the same code as any other search."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evaluation import curves, distances
from evaluation.cases import Case
from search import calibration, loaded
from search.encoders.spec import Ids, ModelError, RateLimited, Vectors
from search.index import vectors
from search.matching import Matcher
from search.models import Deployment
from search.query import Mode, Options

NEIGHBOURS = 3
SCORES_AT_ONCE = 4_000_000
LONGEST_WAIT = 60


@dataclass(frozen=True)
class Outcome:
    """One search with one model."""

    ranked: dict[str, list[int]]  # By mode.
    seconds: dict[str, float]
    neighbours: list[tuple[int, float]]  # The first results or, with none, the nearest misses.
    tally: curves.Tally
    raw_vector: Vectors


class Bench:
    """A deployment with its vectors held still, and calibrated before anything is timed."""

    def __init__(self, deployment: Deployment, k: int) -> None:
        self.deployment, self.k = deployment, k
        self.encoder = loaded.encoder(deployment.version)
        self.matrix = vectors.matrix(deployment)
        if not self.matrix:
            raise ModelError(f"{deployment.version.title} has not embedded any records.")
        self.calibration = calibration.current(deployment, self.matrix)

    def score(self, case: Case) -> float:
        """That of a search with default settings."""
        matcher, _ = self._patiently(case, lambda: None)
        ranking = matcher.rank(Options(top_k=self.k))
        return case.score([hit.record for hit, _ in ranking.hits], self.k)

    def run(self, case: Case, keep_waiting: Callable[[], object]) -> Outcome:
        matcher, shared = self._patiently(case, keep_waiting)
        hits, seconds = {}, {}
        for mode in Mode:
            started = time.perf_counter()
            hits[mode] = matcher.rank(Options(mode, self.k)).hits
            list(matcher.results(hits[mode]))
            seconds[mode.value] = shared + time.perf_counter() - started
        first = hits[Mode.HYBRID][:NEIGHBOURS] or matcher.nearest(NEIGHBOURS)
        return Outcome(
            {mode.value: [hit.record for hit, _ in found] for mode, found in hits.items()},
            seconds,
            [(hit.record, round(hit.similarity, 3)) for hit, _ in first],
            self._tally(case, matcher),
            matcher.raw_vector,
        )

    def by_distance(
        self, cases: list[Case], queries: Vectors, keep_going: Callable[[], object]
    ) -> dict[str, list[list[int]]]:
        stored = self.deployment.embeddings().order_by("id").values_list("id", "length")
        known = np.fromiter(stored.iterator(), [("id", "i8"), ("length", "f4")])

        def blocks() -> Iterator[tuple[Ids, Vectors]]:
            size = min(SCORES_AT_ONCE // len(cases), 20_000)
            for embeddings, records, units in self.matrix.blocks(size):
                keep_going()
                # One that has been removed meanwhile takes the length of the next.
                places = np.searchsorted(known["id"], embeddings).clip(max=len(known) - 1)
                yield records, units * known["length"][places, None]

        return distances.rankings(blocks, queries, [case.relevant.but for case in cases], self.k)

    def _matcher(self, case: Case) -> Matcher:
        skip = case.relevant.but
        return Matcher(self.deployment, self.encoder, self.matrix, case.text, None, skip)

    def _patiently(self, case: Case, keep_waiting: Callable[[], object]) -> tuple[Matcher, float]:
        """A run of searches may well meet a provider's rate limit."""
        for tries_left in [2, 1, 0]:
            started = time.perf_counter()
            try:
                matcher = self._matcher(case)
                break
            except RateLimited as error:
                if not tries_left or error.retry_seconds > LONGEST_WAIT:
                    raise
                time.sleep(error.retry_seconds)
                keep_waiting()
        return matcher, time.perf_counter() - started

    def _tally(self, case: Case, matcher: Matcher) -> curves.Tally:
        counted = matcher.scores
        if case.wrong is not None:
            counted = counted.among(np.concatenate([case.relevant.ids, case.wrong.ids]))
        right = counted.among(case.relevant.ids).by_record()
        automatic = matcher.automatic_threshold(self.calibration, Mode.SEMANTIC)
        return curves.tally(right, counted.by_record(), len(case.relevant), automatic)
