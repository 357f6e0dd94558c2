"""Decides which statements match a query.

That depends on the query and the workspace, never on the filters, which only take records away.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from core import ids
from core.arrays import Flags, Ids, Vectors, union
from feedback.models import Feedback, fingerprint
from search.encoders.encoder import Whole, unit
from search.index import quantized_index, stored_vectors, terms
from search.index.quantized_index import short_hash
from search.index.spaces import Space
from search.query import calibration, keywords, probes, spelling, thresholds
from search.query.lookups import Lookups
from search.query.options import Mode, Options
from search.query.parser import Query
from search.query.scores import Scores, are_best
from search.registry import encoder_cache
from search.statements import readers, records, splitter
from search.statements.tone import COMPLAINT, PRAISE, Tone

# So many of the nearest statements show whether a query's tone fits the workspace.
TONE_SAMPLE = 50
# It does not where this share of them, and at least this many, are neither for nor against.
NEUTRAL_SHARE, MIN_NEUTRAL = 0.2, 5
IDENTICAL = 0.98
LONG_QUERY = 10


class Candidates(NamedTuple):
    """Statements that may be results, by their rows in the index, in order."""

    rows: Ids
    cosines: Vectors
    word_shares: Vectors
    by_words: Flags  # It matches only by its words, or ranks first by them.
    is_typed: Flags  # Its record has the very words that were asked for.
    priorities: NDArray[np.float64]  # Come before any score. Mostly 0.

    def where(self, keep: Flags) -> "Candidates":
        positions = np.flatnonzero(keep)
        return Candidates._make(np.take(column, positions) for column in self)


@dataclass(frozen=True)
class ExactCopies:
    """The records whose whole text, of several statements, is the query."""

    records: Ids
    cosine: float = 1


class Matcher:
    """Encodes one query, and finds the statements of a space that match it."""

    def __init__(
        self,
        space: Space,
        text: str,
        options: Options,
        skip: Ids = ids.NONE,
        encode: Callable[[str], Vectors] | None = None,
    ) -> None:
        """Parse, encode and score the query. `encode` stands in for the model's `raw_query`."""
        self.space, self.deployment, self.options = space, space.deployment, options
        self.encoder = encoder_cache.encoder(self.deployment.version)
        self.query = self._parse(text)
        self.encoded_text = records.for_model(self.deployment.version, self.query.subject)
        self._encode, self._skip = encode or self.encoder.raw_query, skip
        self.raw_vector = self._encode(self.encoded_text)
        self.vector = unit(self.raw_vector)
        self.lookups = Lookups(self.deployment.workspace_id, self.query)
        self.scores = Scores(space.contents, self.vector, self._terms())
        self.statements = space.contents.statements

    @cached_property
    def calibration(self) -> thresholds.Calibration:
        return calibration.current(self.space)

    @cached_property
    def is_readable(self) -> bool:
        return self.encoder.can_read(self.encoded_text)

    @cached_property
    def is_by_words(self) -> bool:
        """Whether words alone decide what matches."""
        mode, query = self.options.mode, self.query
        if mode is Mode.KEYWORD or query.is_only_phrases or not self.is_readable:
            return True
        return mode is Mode.HYBRID and bool(query.looked_up)

    @cached_property
    def query_statements(self) -> list[tuple[int, int]]:
        return splitter.split(self.query.subject)

    @property
    def is_long(self) -> bool:
        """Whether the query is a whole text, with no one tone, to compare with whole records."""
        return len(self.query_statements) > 1 or len(self.query.subject.split()) > LONG_QUERY

    @cached_property
    def threshold(self) -> float | None:
        """The cosine from which a statement matches by meaning alone."""
        options = self.options
        if options.min_similarity is not None or self.is_by_words or self.query.is_only_a_tone:
            return options.min_similarity
        if (threshold := self.deployment.fixed_threshold) is None:
            threshold = self.automatic_threshold
        moved = threshold + thresholds.STRICTNESS[options.strictness] * self.calibration.spread
        return round(min(moved, 0.99), 3)

    @cached_property
    def automatic_threshold(self) -> float:
        """The cosine at which matches end.

        If nothing is relevant, it is the cosine that the best statement failed to reach.
        """
        if not self._is_relevant:
            return max(self._relevance_cutoff, self.cutoff)
        # Among a few records, the relevant one may not stand out that far.
        return min(self.cutoff, self.scores.best - 2 * self.scores.error)

    @cached_property
    def base_cutoff(self) -> float:
        return self.calibration.base_cutoff(self.scores.background)

    @cached_property
    def cutoff(self) -> float:
        return self.calibration.cutoff(self.base_cutoff, self.scores.by_slot)

    @cached_property
    def tone(self) -> Tone | None:
        """The tone that matches must have: that of the filters, or else that of the query."""
        if chosen := self.options.filters.groups.get("tone"):
            return Tone(chosen)
        if not self.options.reads_tone:
            return None
        if self.query.tone or self.is_by_words or keywords.codes(self.query.subject):
            return self.query.tone
        # Until the worker has read some tones, it may not have fitted the classifier either.
        if self.is_long or not self.space.contents.has_tones:
            return None
        read = readers.Reader(self.deployment).query_tone(self.query.subject, self.vector)
        return read if read and self._tone_fits(read) else None

    @cached_property
    def nearest_tones(self) -> NDArray[np.int8]:
        """The tones of the nearest distinct statements that are about the subject."""
        return self.statements.tones[self._nearest_rows]

    @cached_property
    def candidates(self) -> Candidates:
        """The statements that match, of any tone."""
        if self.is_by_words:
            found = self._by_words()
        elif self.query.is_only_a_tone:
            found = self.scored(self.scores.rows_at_least(-np.inf))
        else:
            found = self._by_meaning()
        if (minimum := self.options.min_similarity) is not None:
            found = found.where(self._is_at_least(found, minimum))
        record_ids = self.statements.records[found.rows]
        keep = self.admits(record_ids)
        if self.query.without_subject and not self.is_by_words:
            keep &= found.cosines > self._left_out().cosines(found.rows)
        return found if keep.all() else found.where(keep)

    @cached_property
    def exact_copies(self) -> ExactCopies:
        text, spans = self.query.subject.strip(), self.query_statements
        if len(spans) < 2:
            return ExactCopies(ids.NONE)
        first = records.statement_at(self.deployment.version, self.query.subject, *spans[0])
        slots = self.space.contents.distinct.hashes == short_hash(first.content_hash)
        record_ids = (
            self.statements.records[slots[self.statements.slots]] if slots.any() else ids.NONE
        )
        hashes = {fingerprint(text), fingerprint(self.query.subject)}
        same = Feedback.objects.filter(pk__in=ids.subquery(record_ids), text_hash__in=hashes)
        if not len(record_ids) or not len(found := ids.from_queryset(same)):
            return ExactCopies(ids.NONE)
        version = self.deployment.version
        if version.query_prefix == version.passage_prefix:
            return ExactCopies(found)
        [whole] = self.encoder.wholes([self.encoded_text])
        return ExactCopies(
            found, float(whole.vector @ self.vector) if isinstance(whole, Whole) else 0
        )

    def admits(self, record_ids: Ids) -> Flags:
        """Return whether the query's operators allow each of these records."""
        return self.lookups.allowed(record_ids) & ~np.isin(record_ids, self._skip)

    def scored(self, rows: Ids, shares: Vectors | None = None) -> Candidates:
        """Return these rows as candidates, with their cosines and shares of the query's words."""
        if shares is None:
            shares = self.scores.word_shares(self.statements.slots[rows])
        nothing = np.zeros(len(rows), bool)
        return Candidates(rows, self.cosines(rows), shares, nothing, nothing, np.zeros(len(rows)))

    def cosines(self, rows: Ids | slice = slice(None)) -> Vectors:
        """Return the rows' approximate cosines. An exact copy's have that of its whole text."""
        cosines, copies = self.scores.cosines(rows), self.exact_copies
        if len(copies.records):
            cosines[np.isin(self.statements.records[rows], copies.records)] = copies.cosine
        return cosines

    def exact_cosines(self, rows: Ids) -> NDArray[np.float64]:
        """Return the rows' true cosines.

        A statement that has just been removed keeps its approximate one.
        """
        _, firsts, positions = np.unique(
            self.statements.slots[rows], return_index=True, return_inverse=True
        )
        distinct = np.sort(rows[firsts])
        cosines = self.scores.cosines(distinct).astype(float)
        for start in range(0, len(distinct), stored_vectors.BLOCK):
            wanted = self.statements.embeddings[distinct[start : start + stored_vectors.BLOCK]]
            found, vectors = stored_vectors.by_embedding(self.deployment, wanted)
            # Not BLAS, whose threads would go on spinning and slow the next query's encoding.
            products = np.einsum("ij,j->i", vectors, self.vector)
            cosines[start + np.searchsorted(wanted, found)] = products
        cosines = cosines[np.searchsorted(distinct, rows[firsts])][positions].clip(-1, 1)
        cosines[np.isin(self.statements.records[rows], self.exact_copies.records)] = (
            self.exact_copies.cosine
        )
        return cosines

    def _parse(self, text: str) -> Query:
        query = self.options.parse(text)
        if self.options.as_typed:
            return query

        def is_known(word: str) -> bool:
            return not self.deployment.version.is_hosted and self.encoder.knows(word)

        workspace = self.deployment.workspace_id
        return spelling.correct_spelling(query, workspace, self.space.turnover, is_known)

    def _terms(self) -> list[str]:
        """Return the query's terms.

        For Hinglish they are the English words, which a statement has whichever language it is
        written in.
        """
        is_glossed = self.encoded_text != self.query.subject and self.options.mode != Mode.KEYWORD
        wanted = keywords.terms(self.encoded_text) if is_glossed else self.lookups.terms
        return [term for each in wanted for term in _unseparated_terms(each)]

    @cached_property
    def _relevance_cutoff(self) -> float:
        measured = self.calibration
        bounds = measured.hybrid if self.options.mode is Mode.HYBRID else measured.semantic
        plausibility = probes.for_encoder(self.encoder).plausibility(self.vector)
        # Reading like trivia is no fault where the workspace does too.
        return bounds.relevance_cutoff(max(plausibility, 1 - measured.plausibility))

    @cached_property
    def _is_relevant(self) -> bool:
        strictness = thresholds.STRICTNESS[self.options.strictness] * self.calibration.spread
        relevance_cutoff = self._relevance_cutoff + min(strictness, 0)
        best = self.scores.best
        if best < relevance_cutoff and self.options.mode is Mode.HYBRID:
            best = calibration.best_with_words(self.scores, self.calibration.spread)
        return (
            best >= relevance_cutoff
            or self.scores.best_record() >= relevance_cutoff
            or len(self.exact_copies.records) > 0
        )

    @cached_property
    def _nearest_rows(self) -> Ids:
        slots = self.scores.nearest(TONE_SAMPLE)
        cutoff = max(float(self.scores.by_slot[slots].min(initial=1)), self.base_cutoff)
        rows = self.scores.rows_at_least(cutoff)
        return rows[np.unique(self.statements.slots[rows], return_index=True)[1]]

    def _tone_fits(self, tone: Tone) -> bool:
        """Return whether the tone can be applied without hiding what is being looked for."""
        rows, tones = self._nearest_rows, self.nearest_tones
        if (tones == quantized_index.NO_TONE).all():
            return True
        found = self.candidates
        if found.is_typed.any() and tone.number not in self.statements.tones[found.rows]:
            return False
        own_hash = short_hash(fingerprint(self.encoded_text.strip()))
        hashes = self.space.contents.distinct.hashes[self.statements.slots[rows]]
        identical = tones[(self.scores.cosines(rows) >= IDENTICAL) | (hashes == own_hash)]
        if len(identical) and not np.isin(identical, [tone.number, quantized_index.NO_TONE]).any():
            return False
        # Among tickets, "card about to expire" is asked about more than it is complained of.
        own, opposite = (np.count_nonzero(tones == n) for n in (tone.number, opposite_tone(tone)))
        neutral = np.count_nonzero(tones >= 0) - own - opposite
        is_enough = neutral >= (MIN_NEUTRAL if own else 1)
        return not (is_enough and neutral >= NEUTRAL_SHARE * len(tones) and neutral > 2 * opposite)

    def _by_words(self) -> Candidates:
        query, lookups = self.query, self.lookups
        if lookups.terms:
            wanted = query.phrases if query.is_only_phrases else query.looked_up or lookups.terms
            if self.options.mode is Mode.KEYWORD:
                wanted = lookups.terms
            found, weights = lookups.by_words(wanted)
        else:  # Nothing but symbols, which the word index leaves out.
            workspace = self.deployment.workspace_id
            typed = Feedback.objects.filter(
                workspace=workspace, text__contains=query.subject.strip()
            )
            found = np.sort(ids.from_queryset(typed))
            weights = np.zeros(len(found))
        held = self.scored(*self._rows_with_words(found))
        record_ids, every = self.statements.records[held.rows], np.ones(len(held.rows), bool)
        priorities = weights[np.searchsorted(found, record_ids)]
        return held._replace(by_words=every, is_typed=every, priorities=priorities)

    def _by_meaning(self) -> Candidates:
        options, threshold = self.options, self.threshold or 0
        is_exact = options.min_similarity is not None
        # A cut that nobody chose need not be exact, as long as every match truly reaches it.
        cut = threshold - self.scores.error if is_exact else threshold + self.scores.error
        if options.mode is Mode.SEMANTIC:
            return self.scored(self._rows_near(cut, 0))

        is_refused = self.deployment.fixed_threshold is None and not self._is_relevant
        whole = 0 if is_exact or is_refused else thresholds.WORD_BONUS * self.calibration.spread
        first, named = self.lookups.named(self.space.size, self.encoder.knows)
        typed = np.concatenate([first, self.lookups.as_typed()])
        with_words, _ = self._rows_with_words(np.concatenate([typed, named]))
        found = self.scored(union([self._rows_near(cut, whole), with_words]))
        record_ids, has_words = self.statements.records[found.rows], np.zeros_like(found.by_words)
        has_words[np.searchsorted(found.rows, with_words)] = True
        is_first = has_words & np.isin(record_ids, first)
        return found._replace(
            by_words=is_first | (found.cosines < cut),
            is_typed=has_words & np.isin(record_ids, typed),
            priorities=is_first.astype(float) + np.isin(record_ids, self.lookups.identified),
        )

    def _rows_near(self, cut: float, whole: float) -> Ids:
        """Return the rows that reach a cosine, with a bonus of up to `whole` for the words."""
        scores = self.scores
        is_near = scores.by_slot >= cut
        if whole:
            short = np.flatnonzero((scores.by_slot >= cut - whole) & ~is_near)
            shares = scores.word_shares(short)
            short, shares = short[shares > 0], shares[shares > 0]
            is_near[short] = scores.by_slot[short] + thresholds.bonus(shares, whole) >= cut
        rows = self.space.contents.rows_for_slots(is_near)
        if not len(self.exact_copies.records):
            return rows
        found = self.scored(
            union([rows, self.space.contents.rows_for_records(self.exact_copies.records)])
        )
        return found.rows[found.cosines + thresholds.bonus(found.word_shares, whole) >= cut]

    def _is_at_least(self, found: Candidates, minimum: float) -> Flags:
        is_at_least: Flags = (found.cosines >= minimum + self.scores.error) | (minimum <= -1)
        unsure = ~is_at_least & (found.cosines >= minimum - self.scores.error)
        is_at_least[unsure] = self.exact_cosines(found.rows[unsure]) >= minimum
        return is_at_least

    def _rows_with_words(self, found: Ids) -> tuple[Ids, Vectors]:
        """Return each record's statements with most of the query's words, and their shares."""
        rows = self.space.contents.rows_for_records(found)
        shares = self.scores.word_shares(self.statements.slots.take(rows))
        best = np.flatnonzero(are_best(self.statements.records.take(rows), shares))
        return rows.take(best), shares.take(best)

    def _left_out(self) -> Scores:
        text = records.for_model(self.deployment.version, self.query.without_subject)
        return Scores(self.space.contents, unit(self._encode(text)))


def opposite_tone(tone: Tone) -> int:
    return {COMPLAINT: PRAISE, PRAISE: COMPLAINT}.get(tone.number, COMPLAINT)


def _unseparated_terms(term: str) -> list[str]:
    """Return a code's terms without separators, which a statement has however it writes it."""
    spellings = terms.spellings(term)
    return spellings[-1] if spellings else []
