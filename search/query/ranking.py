"""Turns matching statements into the one set of records that every page and number is about."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from core.arrays import Flags, Ids, run_starts
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from search.encoders.chunker import Span
from search.index import quantized_index, stored_vectors
from search.query import duplicates, thresholds
from search.query.matcher import Candidates, Matcher, opposite_tone
from search.query.options import Confidence, Match, Mode, Result
from search.query.scores import best_of_each, top_positions
from search.statements.filters import ANY
from search.statements.tone import TONES

BATCH_SIZE = 100
# The share of a statement's score that comes from its whole record. A short record, and a long
# query, mostly make one point in several sentences.
LONG_RECORD_SHARE, SHORT_RECORD_SHARE, LONG_QUERY_SHARE = 0.3, 0.6, 0.9
SHORT_RECORD = 3
# What an uncertain tone costs at most, and a record that otherwise has the opposite tone, in
# standard deviations of unrelated scores.
UNCERTAINTY_PENALTY, OPPOSITE_RECORD_PENALTY = 6.0, 3.0
# Those count in full once this share of the nearest statements has the opposite tone.
CONTESTED = 0.1
CERTAIN = 0.85
# Wider than the range of scores.
TIER = 10


class Matches(NamedTuple):
    """Records, each with its best statement."""

    records: Ids
    rows: Ids
    scores: NDArray[np.float64]
    by_words: Flags
    is_clear: Flags

    def where(self, keep: NDArray[Any]) -> "Matches":
        return Matches._make(np.asarray(column)[keep] for column in self)


class Ranking:
    """Applies the filters and the tone to a matcher's statements, and ranks their records."""

    def __init__(self, matcher: Matcher) -> None:
        self.matcher, self.options, self._statements = matcher, matcher.options, matcher.statements
        self.duplicates: dict[int, int] = {}

    @cached_property
    def matches(self) -> Matches:
        """The matching records, in no order."""
        found = self._filtered
        if tone := self.matcher.tone:
            found = found.where(self._has_tone(found.rows, tone.number))
        matches = self.best_per_record(found)
        if self.options.confidence:
            matches = matches.where(matches.is_clear == (self.options.confidence == "clear"))
        if self.options.collapse:
            deployment = self.matcher.deployment
            ordered = self._first(matches, len(matches.records)).records
            self.duplicates = duplicates.collapse(deployment.workspace_id, deployment, ordered)
            matches = matches.where(np.isin(matches.records, list(self.duplicates)))
        return matches

    def tones(self) -> dict[str, int]:
        """Return how many records would match with each tone. A record can have several."""
        rows = self._filtered.rows
        if self.options.collapse or quantized_index.NO_TONE in self._statements.tones[rows]:
            return {}
        record_ids = self._statements.records[rows]
        counts = {
            t.value: len(run_starts(record_ids[self._has_tone(rows, t.number)])) for t in TONES
        }
        return {ANY: len(run_starts(record_ids))} | counts

    def page(self) -> Matches:
        """Return the matches that the options' offset and `top_k` ask for, best first."""
        options = self.options
        first = self._first(self.matches, options.offset + options.top_k)
        return first.where(np.arange(options.offset, len(first.records)))

    def result_for(self, record_id: int) -> Result | None:
        """Return the record's result, or None if it is no match."""
        if not self.matcher.space.size:
            return None
        return next(self.results(self.matches.where(self.matches.records == record_id)), None)

    def nearest(self, count: int) -> Matches:
        """Return the closest records that pass the filters, whether they match or not."""
        matcher = self.matcher
        rows = matcher.scores.nearest_records(
            count, lambda record_ids: matcher.admits(record_ids) & self._passes(record_ids)
        )
        nothing = np.zeros(len(rows), bool)
        cosines = matcher.scores.cosines(rows).astype(float)
        return Matches(self._statements.records[rows], rows, cosines, nothing, nothing)

    def results(self, matches: Matches, keeps_changed: bool = False) -> Iterator[Result]:
        """Yield the matches with their records, loaded in batches.

        A record whose statements have been replaced since is dropped, unless `keeps_changed`.
        """
        statements, workspace = self._statements, self.matcher.deployment.workspace_id
        for start in range(0, len(matches.rows), BATCH_SIZE):
            some = matches.where(np.arange(start, min(start + BATCH_SIZE, len(matches.rows))))
            embeddings, cosines = (
                statements.embeddings[some.rows],
                self.matcher.exact_cosines(some.rows),
            )
            passages = stored_vectors.passages(workspace, embeddings)
            if keeps_changed and len(passages) < len(embeddings):
                passages = _whole_texts(workspace, embeddings, some.records) | passages
            for position, embedding in enumerate(embeddings.tolist()):
                if embedding not in passages:
                    continue
                record, span = passages[embedding]
                is_copy = record.pk in self.matcher.exact_copies.records
                tone = statements.tones[some.rows[position]]
                yield Result(
                    record,
                    (0, len(record.full_text)) if is_copy else span,
                    float(cosines[position]),
                    Match.KEYWORD if some.by_words[position] else Match.MEANING,
                    None if tone == quantized_index.NO_TONE else TONES[tone],
                    Confidence.CLEAR if some.is_clear[position] else Confidence.LIKELY,
                    self.duplicates.get(record.pk, 0),
                )

    def best_per_record(self, found: Candidates) -> Matches:
        """Score the statements, and keep each record's best."""
        matcher, certainties = self.matcher, self._statements.certainties[found.rows]
        if matcher.query.is_only_a_tone:
            return self._best(found, certainties + 0.1 * found.cosines, certainties >= CERTAIN)
        if matcher.is_by_words:
            if self.options.mode is Mode.SEMANTIC:
                return self._best(found, found.cosines.astype(float), found.by_words)
            tiers = np.unique(found.priorities, return_inverse=True)[1]
            scores = found.cosines + found.word_shares + TIER * tiers
            return self._best(found, scores, found.by_words)
        scores = self.scores(found)
        is_clear = scores >= self.clear_from
        if self.options.mode is Mode.SEMANTIC:
            return self._best(found, scores, is_clear)
        is_clear |= found.priorities > 0
        if matcher.tone:
            is_clear |= found.is_typed & (certainties >= CERTAIN)
        else:
            is_clear |= found.is_typed
        return self._best(found, scores + TIER * (is_clear + found.priorities), is_clear)

    @cached_property
    def clear_from(self) -> float:
        return self.matcher.base_cutoff + thresholds.CLEAR_OFFSET * self.matcher.calibration.spread

    def scores(self, found: Candidates) -> NDArray[np.float64]:
        """Return each statement's score.

        It is the cosine, blended with the record's, plus a bonus for words, less a penalty for an
        uncertain tone.
        """
        matcher, cosines = self.matcher, found.cosines.astype(float)
        if self.options.mode is Mode.SEMANTIC:
            return cosines
        siblings = quantized_index.Siblings(self._statements, found.rows)
        wholes = matcher.scores.record_cosines(siblings)
        share = np.where(siblings.sizes > SHORT_RECORD, LONG_RECORD_SHARE, SHORT_RECORD_SHARE)
        if matcher.is_long:
            share[:] = LONG_QUERY_SHARE
        spread = matcher.calibration.spread
        scores: NDArray[np.float64] = cosines + share * (wholes - cosines)
        scores += thresholds.bonus(found.word_shares, thresholds.WORD_BONUS * spread)
        if matcher.tone and len(matcher.nearest_tones):
            opposite = opposite_tone(matcher.tone)
            contested = np.clip((matcher.nearest_tones == opposite).mean() / CONTESTED, 0.25, 1)
            uncertainties = 1 - self._statements.certainties[found.rows]
            is_against = self._statements.tones.take(siblings.rows) == opposite
            against = siblings.sums(is_against) / siblings.sizes
            scores -= (
                spread
                * contested
                * (UNCERTAINTY_PENALTY * uncertainties + OPPOSITE_RECORD_PENALTY * against)
            )
        return scores

    @cached_property
    def _filtered(self) -> Candidates:
        found = self.matcher.candidates
        passes = self._passes(self._statements.records[found.rows])
        return found if passes.all() else found.where(passes)

    def _passes(self, record_ids: Ids) -> Flags:
        passing = self._passing
        return np.ones(len(record_ids), bool) if passing is None else passing.holds(record_ids)

    @cached_property
    def _passing(self) -> Facts | None:
        filters = self.options.filters.without("tone")
        return filters.facts(self.matcher.deployment.workspace_id) if filters else None

    def _has_tone(self, rows: Ids, number: int) -> Flags:
        """Return whether each row has the tone.

        A passage whose tone is not known yet has every tone, unless the query is only a tone.
        """
        tones = self._statements.tones[rows]
        found: Flags = tones == number
        if not self.matcher.query.is_only_a_tone:
            found |= tones == quantized_index.NO_TONE
        return found

    def _best(self, found: Candidates, scores: NDArray[Any], is_clear: Flags) -> Matches:
        record_ids = self._statements.records[found.rows]
        every = Matches(record_ids, found.rows, scores, found.by_words, is_clear)
        return every.where(best_of_each(record_ids, scores))

    def _first(self, matches: Matches, count: int) -> Matches:
        """Return the best matches, in order. Of equals, the record stored last comes first."""
        positions = top_positions(matches.scores, matches.records, count)
        if (
            self.options.mode is Mode.SEMANTIC
            and len(positions)
            and not self.matcher.query.is_only_a_tone
        ):
            cutoff = matches.scores[positions[-1]] - 2 * self.matcher.scores.error
            matches = matches.where(matches.scores >= cutoff)
            positions = top_positions(
                self.matcher.exact_cosines(matches.rows), matches.records, count
            )
        return matches.where(positions)


def _whole_texts(
    workspace_id: int, embeddings: Ids, records: Ids
) -> dict[int, tuple[Feedback, Span]]:
    """Return, by embedding, its record and the span of all the record's text."""
    found = Feedback.objects.filter(workspace=workspace_id).in_bulk(records.tolist())
    return {
        embedding: (found[pk], (0, len(found[pk].full_text)))
        for embedding, pk in zip(embeddings.tolist(), records.tolist(), strict=True)
        if pk in found
    }
