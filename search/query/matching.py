"""Decides which records match one query, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from feedback.filters import Filters
from feedback.models import Feedback
from search import wording
from search.encoders.encoder import Encoder, unit
from search.encoders.spec import Ids
from search.index import ids, passages, words
from search.index.scan import NONE, Count, Hit, Scan, Space
from search.query import calibration, collapsing, probes, ranking
from search.query.options import Match, Mode, Options, Result
from search.query.thresholds import STRICTNESS, Calibration

Matched = tuple[Hit, Match]
AT_ONCE = 1_000
NAME_QUERY = 2
# Of the records that hold a query as typed, about so many are looked at to count them.
TYPED_COUNTED = 2_000


@dataclass(frozen=True)
class Ranking:
    hits: list[Matched]  # From the first up to the end of the page that was asked for.
    count: Count
    threshold: float | None
    duplicates: dict[int, int] = field(default_factory=dict)


class Matcher:
    def __init__(
        self,
        space: Space,
        encoder: Encoder,
        text: str,
        filters: Filters | None = None,
        skip: Ids = NONE,
    ) -> None:
        self.space, self.deployment = space, space.deployment
        self.encoder = encoder
        self.text = text
        self.raw_vector = encoder.raw_query(text)
        self.vector = unit(self.raw_vector)
        self._unfiltered = space.scan(self.vector).without(skip)
        self.scores = self._unfiltered.filtered(filters or Filters())

    def nearest(self, limit: int) -> list[Matched]:
        return [(hit, Match.MEANING) for hit in self._shortlist(self.scores)[:limit]]

    def rank(self, options: Options) -> Ranking:
        if options.collapse:
            return self._collapsed(options)
        workspace = self.deployment.workspace_id
        if not self.encoder.can_read(self.text):
            typed = Feedback.objects.filter(workspace=workspace, text__contains=self.text.strip())
            return self._by_list(ids.from_queryset(typed)[::-1], options)
        if options.mode is Mode.KEYWORD:
            found = words.containing(workspace, wording.terms(self.text), best_first=True)
            return self._by_list(found, options)
        return self._by_meaning(options)

    def _collapsed(self, options: Options) -> Ranking:
        most = max(options.offset + options.top_k, collapsing.COMPARED)
        whole = self.rank(replace(options, collapse=False, offset=0, top_k=most))
        kept = collapsing.collapse(self.deployment, _records([hit for hit, _ in whole.hits]))
        count = Count(len(kept))
        if len(whole.hits) == most < whole.count.records:
            count = Count(whole.count.records * len(kept) // most, is_estimate=True)
        return Ranking([m for m in whole.hits if m[0].record in kept], count, whole.threshold, kept)

    def _by_list(self, records: Ids, options: Options) -> Ranking:
        """Keep the order of records that were found by their words."""
        scores = self.scores.at_least(options.min_similarity)
        records = records[np.isin(records, scores.among(records).records())]
        leading = records[: options.offset + options.top_k]
        hits = {hit.record: hit for hit in scores.among(leading).top(len(leading))}
        matched = [(hits[pk], Match.KEYWORD) for pk in leading.tolist() if pk in hits]
        return Ranking(matched, Count(len(records)), options.min_similarity)

    def _by_meaning(self, options: Options) -> Ranking:
        measured = calibration.current(self.space)
        threshold = self.threshold(measured, options)
        if options.mode is Mode.HYBRID:
            return self._hybrid(measured, threshold, options)
        wanted = options.offset + options.top_k
        shortlist, deeper, count = self._reaching(self.scores, threshold, wanted)
        hits = [(hit, Match.MEANING) for hit in shortlist + deeper if hit.similarity >= threshold]
        return Ranking(hits[:wanted], count, threshold)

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
        # Taken before the filters, so that a filter never changes the threshold.
        best = max((hit.similarity for hit in self._nearest), default=-1)
        return bounds.threshold(plausibility, best, measured.spread)

    @cached_property
    def _nearest(self) -> list[Hit]:
        return self._unfiltered.top(ranking.SHORTLIST)

    def _shortlist(self, scan: Scan) -> list[Hit]:
        return self._nearest if scan is self._unfiltered else scan.top(ranking.SHORTLIST)

    def _reaching(
        self, scan: Scan, threshold: float, wanted: int
    ) -> tuple[list[Hit], list[Hit], Count]:
        """The nearest few, those after them that are wanted, and how many reach the threshold."""
        shortlist = self._shortlist(scan)
        if len(shortlist) < ranking.SHORTLIST or shortlist[-1].similarity < threshold:
            return shortlist, [], Count(sum(hit.similarity >= threshold for hit in shortlist))
        # One more than is wanted shows whether there is a next page.
        close, more = scan.at_least(threshold), wanted + 1 - len(shortlist)
        deeper = close.without(_records(shortlist)).top(more)
        found = len(shortlist) + len(deeper)
        count = Count(found) if len(deeper) < more else close.count()
        return shortlist, deeper, count._replace(records=max(count.records, found))

    def threshold(self, measured: Calibration, options: Options) -> float:
        if options.min_similarity is not None:
            return options.min_similarity
        if (threshold := self.deployment.fixed_threshold) is None:
            threshold = self.automatic_threshold(measured, options.mode)
        return round(min(threshold + STRICTNESS[options.strictness] * measured.spread, 0.99), 3)

    def _hybrid(self, measured: Calibration, threshold: float, options: Options) -> Ranking:
        """First the records with the query's codes and names, then the rest by hybrid score."""
        wanted = options.offset + options.top_k
        scores = self.scores.at_least(options.min_similarity)
        keywords = wording.keywords(self.text)[: wording.MOST_TERMS]
        counts = words.counts(self.deployment.workspace_id, keywords)
        weights = ranking.word_weights(counts, self.space.size)

        # A name in a long query is one detail among many, so it does not jump the queue.
        names = self._rare(wording.names(self.text, self.encoder.knows))
        leading, trailing = (names, []) if len(keywords) <= NAME_QUERY else ([], names)
        named_records = self._containing(self._rare(wording.codes(self.text)) + leading)
        rest = scores.without(named_records)

        shortlist, deeper, named = self._reaching(scores.among(named_records), -1, wanted)
        ordered = [hit for hit, _ in _rescored(shortlist, weights, measured.spread)]
        hits = [(hit, Match.KEYWORD) for hit in ordered + deeper]

        shortlist, deeper, close = self._reaching(rest, threshold, wanted)
        lifted = []
        for hit, bonus in _rescored(shortlist, weights, measured.spread):
            if hit.similarity >= threshold:
                hits.append((hit, Match.MEANING))
            elif hit.similarity + bonus >= threshold:
                hits.append((hit, Match.KEYWORD))
                lifted.append(hit)
        hits += [(hit, Match.MEANING) for hit in deeper]

        # A short query is also found as typed, however far the rest of the text leads from it.
        typed = self._containing(trailing + [self.text] * wording.is_short(self.text))
        unlisted = rest.among(typed).without(_records([hit for hit, _ in hits]))
        hits += [(hit, Match.KEYWORD) for hit in unlisted.top(wanted - len(hits))]

        far = _below(rest.without(_records(lifted)), typed, threshold)
        parts = [named, close, Count(len(lifted)), far]
        total = max(sum(count.records for count in parts), len(hits))
        return Ranking(hits[:wanted], Count(total, any(c.is_estimate for c in parts)), threshold)

    def _rare(self, terms: list[str]) -> list[str]:
        """One that is all over the workspace, such as a product's name, singles nothing out."""
        if not terms or len(wording.terms(self.text)) == 1:
            return terms
        most = min(max(20, self.space.size // 200), words.COUNT_CAP - 1)
        counts = words.counts(self.deployment.workspace_id, terms)
        return [term for term, count in counts.items() if count <= most]

    def _containing(self, phrases: list[str]) -> Ids:
        return words.containing(self.deployment.workspace_id, phrases) if phrases else NONE


def _rescored(hits: list[Hit], weights: dict[str, float], spread: float) -> list[tuple[Hit, float]]:
    """The hits with their bonuses, best first."""
    stems = passages.stems([hit.embedding for hit in hits]) if hits else {}
    scored = [(hit, ranking.bonus(weights, stems[hit.embedding], spread)) for hit in hits]
    return sorted(scored, key=lambda pair: -pair[0].similarity - ranking.SHARE_IN_ORDER * pair[1])


def _below(scan: Scan, records: Ids, threshold: float) -> Count:
    stride = 1 + len(records) // TYPED_COUNTED
    some = scan.among(records[::stride])
    below = some.count().records - some.at_least(threshold).count().records
    return Count(stride * below, is_estimate=stride > 1)


def _records(hits: list[Hit]) -> Ids:
    return np.array([hit.record for hit in hits], np.int64)
