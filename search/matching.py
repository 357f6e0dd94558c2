"""Decides which records match one query, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from feedback.models import Feedback
from search import calibration, probes, ranking, wording
from search.encoders.encoder import Encoder, unit
from search.encoders.spec import Ids
from search.index import ids, passages, words
from search.index.matrix import Matrix
from search.index.scores import Hit, Scores
from search.models import Deployment
from search.query import Match, Mode, Options, Result
from search.thresholds import STRICTNESS, Calibration

Matched = tuple[Hit, Match]
AT_ONCE = 1_000
NAME_QUERY = 2
NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Ranking:
    hits: list[Matched]  # From the first up to the end of the page that was asked for.
    count: int
    threshold: float | None


class Matcher:
    def __init__(
        self,
        deployment: Deployment,
        encoder: Encoder,
        matrix: Matrix,
        text: str,
        allowed: Ids | None,
        skip: Ids,
    ) -> None:
        self.deployment = deployment
        self.encoder = encoder
        self.matrix = matrix
        self.text = text
        self.raw_vector = encoder.raw_query(text)
        self.vector = unit(self.raw_vector)
        self.scores = matrix.score(self.vector).without(skip)
        # Taken before the filters, so that a filter never changes the threshold.
        self.best = self.scores.best()
        if allowed is not None:
            self.scores = self.scores.among(allowed)

    def nearest(self, limit: int) -> list[Matched]:
        return [(hit, Match.MEANING) for hit in self.scores.top(limit)]

    def rank(self, options: Options) -> Ranking:
        workspace = self.deployment.workspace_id
        if not self.encoder.can_read(self.text):
            typed = Feedback.objects.filter(workspace=workspace, text__contains=self.text.strip())
            return self._by_list(ids.from_queryset(typed)[::-1], options)
        if options.mode is Mode.KEYWORD:
            found = words.containing(workspace, wording.terms(self.text), best_first=True)
            return self._by_list(found, options)
        return self._by_meaning(options)

    def _by_list(self, records: Ids, options: Options) -> Ranking:
        """Keep the order of records that were found by their words."""
        scores = self._bound(options).among(records)
        records = records[np.isin(records, scores.records)]
        leading = records[: options.offset + options.top_k]
        hits = {hit.record: hit for hit in scores.among(leading).top(len(leading))}
        matched = [(hits[record], Match.KEYWORD) for record in leading.tolist()]
        return Ranking(matched, len(records), options.min_similarity)

    def _by_meaning(self, options: Options) -> Ranking:
        measured = calibration.current(self.deployment, self.matrix)
        threshold = options.min_similarity
        if threshold is None:
            threshold = self._default_threshold(measured, options)
        if options.mode is Mode.HYBRID:
            return self._hybrid(measured, threshold, options)
        passing = self.scores.at_least(threshold)
        hits = passing.top(options.offset + options.top_k)
        return Ranking([(hit, Match.MEANING) for hit in hits], passing.count(), threshold)

    def results(self, matched: list[Matched]) -> Iterator[Result]:
        """Drops a record that was edited or deleted since it was scored."""
        for start in range(0, len(matched), AT_ONCE):
            chunk = matched[start : start + AT_ONCE]
            found = passages.records(self.deployment.workspace_id, [h.embedding for h, _ in chunk])
            for hit, match in chunk:
                if hit.embedding in found:
                    yield Result(*found[hit.embedding], hit.similarity, match)

    def automatic_threshold(self, measured: Calibration, mode: Mode) -> float:
        bounds = measured.hybrid if mode is Mode.HYBRID else measured.semantic
        plausibility = probes.of(self.encoder).plausibility(self.vector)
        return bounds.threshold(plausibility, self.best, measured.spread)

    def _bound(self, options: Options) -> Scores:
        minimum = options.min_similarity
        return self.scores if minimum is None else self.scores.at_least(minimum)

    def _default_threshold(self, measured: Calibration, options: Options) -> float:
        if (threshold := self.deployment.fixed_threshold) is None:
            threshold = self.automatic_threshold(measured, options.mode)
        return round(min(threshold + STRICTNESS[options.strictness] * measured.spread, 0.99), 3)

    def _hybrid(self, measured: Calibration, threshold: float, options: Options) -> Ranking:
        """First the records with the query's codes and names, then the rest by hybrid score."""
        wanted = options.offset + options.top_k
        scores = self._bound(options)
        keywords = wording.keywords(self.text)[: wording.MOST_TERMS]
        counts = words.counts(self.deployment.workspace_id, keywords)
        weights = ranking.word_weights(counts, len(self.matrix))

        # A name in a long query is one detail among many, so it does not jump the queue.
        names = self._rare(wording.names(self.text, self.encoder.knows))
        leading, trailing = (names, []) if len(keywords) <= NAME_QUERY else ([], names)
        named_records = self._containing(self._rare(wording.codes(self.text)) + leading)
        named, rest = scores.among(named_records), scores.without(named_records)
        hits = [
            (hit, Match.KEYWORD) for hit, _ in _rescored(named, wanted, weights, measured.spread)
        ]

        lifted = []
        for hit, bonus in _rescored(rest, wanted, weights, measured.spread):
            if hit.similarity >= threshold:
                hits.append((hit, Match.MEANING))
            elif hit.similarity + bonus >= threshold:
                hits.append((hit, Match.KEYWORD))
                lifted.append(hit.record)
        close = rest.at_least(threshold)

        # A short query is also found as typed, however far the rest of the text leads from it.
        typed = rest.among(self._containing(trailing + [self.text] * wording.is_short(self.text)))
        typed = typed.without(np.concatenate([close.records, np.array(lifted, np.int64)]))
        hits += [(hit, Match.KEYWORD) for hit in typed.top(max(wanted - len(hits), 0))]
        count = named.count() + close.count() + len(lifted) + typed.count()
        return Ranking(hits[:wanted], count, threshold)

    def _rare(self, terms: list[str]) -> list[str]:
        """One that is all over the workspace, such as a product's name, singles nothing out."""
        if not terms or len(wording.terms(self.text)) == 1:
            return terms
        most = min(max(20, len(self.matrix) // 200), words.COUNT_CAP - 1)
        counts = words.counts(self.deployment.workspace_id, terms)
        return [term for term, count in counts.items() if count <= most]

    def _containing(self, phrases: list[str]) -> Ids:
        return words.containing(self.deployment.workspace_id, phrases) if phrases else NONE


def _rescored(
    scores: Scores, wanted: int, weights: dict[str, float], spread: float
) -> list[tuple[Hit, float]]:
    """At least `wanted` hits with their bonuses, in an order that paging does not change."""
    hits = scores.top(max(wanted, ranking.SHORTLIST))
    if not hits:
        return []
    stems = passages.stems([hit.embedding for hit in hits[: ranking.SHORTLIST]])
    scored = [(hit, ranking.bonus(weights, stems[hit.embedding], spread)) for hit in hits]
    return sorted(scored, key=lambda pair: -pair[0].similarity - ranking.SHARE_IN_ORDER * pair[1])
