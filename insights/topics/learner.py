"""Learns a topic from a person's marks, and picks the statements to ask about next."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from django.db.models import F
from django.utils.functional import cached_property

from core import ids
from core.arrays import Flags, Ids, Vectors
from core.database import writing
from core.errors import Refused
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from insights import runs
from insights.algorithms import boundary
from insights.algorithms.boundary import ENOUGH_MARKS, Boundary, Marks, Pool, Statements
from insights.models import Run, Topic
from insights.topics.priors import Prior, SearchPrior, ThemePrior
from search.encoders.encoder import Encoder
from search.encoders.spec import ModelError
from search.index import codes
from search.index.spaces import Space
from search.models import Deployment, Embedding
from search.query.options import Options
from search.registry import encoder_cache
from search.statements import splitter
from search.statements.filters import ANY, with_statement
from search.statements.tone import TONES
from search.web.serializers import MatchingSerializer

# The pool has all of so many records, or of those that make so many statements, and a few beyond.
WHOLE_RECORDS, WHOLE_STATEMENTS = 600, 2_400
BACKGROUND = 1_000
# So many records are scored at once.
BLOCK = 4_000
# The least log-odds by which the prior is for or against a statement, and those of a moved one.
LEANING, CERTAIN = 1.0, 30.0


class NoSuchStatement(Refused):
    """No statement of the record begins where a mark says."""


class Question(NamedTuple):
    """A record, and the span of the statement that is likeliest to be about a topic."""

    record: Feedback
    start: int
    end: int

    @classmethod
    def at(cls, record: Feedback, start: int) -> "Question":
        """Returns the question about the statement that holds this place in the text."""
        spans = splitter.split(record.full_text) or [(0, len(record.full_text))]
        return cls(record, *next((span for span in spans if span[1] > start), spans[-1]))

    @property
    def text(self) -> str:
        return self.record.full_text[self.start : self.end]


class Scored(NamedTuple):
    """Records, each with its best statement and that one's log-odds."""

    records: Ids
    embeddings: Ids
    odds: Vectors


@dataclass(frozen=True)
class Sample:
    """What a topic is learned from. It holds no part of the index, so it can be kept."""

    pool: Pool
    embeddings: Ids  # Of the pool's statements.

    def learn(self, topic: Topic, marks: dict[int, bool]) -> Boundary:
        is_marked = np.isin(self.pool.statements.records, list(marks))
        marked, embeddings = self.pool.statements.where(is_marked), self.embeddings[is_marked]
        answers = np.array([marks[pk] for pk in marked.records[marked.firsts].tolist()], bool)
        is_chosen = np.isin(embeddings, chosen_statements(topic))
        is_passed_over = np.isin(marked.records, marked.records[is_chosen]) & ~is_chosen
        return boundary.learn(self.pool, Marks(marked, answers, is_passed_over))


class TopicClassifier:
    """Scores statements for one topic, from its prior and its marks."""

    def __init__(self, topic: Topic, space: Space) -> None:
        self.topic, self.marks, self.prior = topic, marks_of(topic), _prior(topic, space)
        self._contents = self.prior.contents

    @cached_property
    def boundary(self) -> Boundary:
        return _draw_sample(self.topic, self.prior, list(self.marks)).learn(self.topic, self.marks)

    def scored(self, records: Ids | None = None, share: float = 1) -> Scored:
        """Scores these records, or all. Marks decide `share` of a score, and the prior the rest.

        With a share of 0, exactly the prior's matches are over 0.
        """
        found = [Scored(ids.NONE, ids.NONE, np.empty(0, np.float32))]
        chosen, moved = chosen_statements(self.topic), self.prior.moved
        for rows in self._blocks(records):
            statements = _statements(self.prior, rows)
            embeddings = self._contents.statements.embeddings[rows]
            odds = (1 - share) * _leaning(statements.priors, self.prior.is_match[rows])
            if share:
                odds += share * self.boundary.odds(statements)
            is_moved = np.isin(embeddings, list(moved))
            odds[is_moved] = [CERTAIN if moved[pk] else -CERTAIN for pk in embeddings[is_moved]]
            odds[np.isin(embeddings, chosen)] = CERTAIN
            best = statements.best(odds)
            found.append(Scored(statements.records[best], embeddings[best], odds[best]))
        return Scored._make(np.concatenate(column) for column in zip(*found, strict=True))

    def _blocks(self, records: Ids | None) -> Iterator[Ids]:
        firsts, statements = self._contents.starts, self._contents.statements
        is_wanted = statements.alive[firsts]
        if records is not None:
            is_wanted &= np.isin(statements.records[firsts], records)
        positions = np.flatnonzero(is_wanted)
        for start in range(0, len(positions), BLOCK):
            yield self._contents.rows_at(positions[start : start + BLOCK])


def search_options(topic: Topic) -> Options:
    return MatchingSerializer(data=topic.parameters).options()


def scope(topic: Topic) -> Facts:
    """Returns the records that pass the topic's filters.

    As in a search, one with no tones yet passes any tone.
    """
    filters = search_options(topic).filters
    passing = filters.without("tone").facts(topic.workspace_id)
    return with_statement(passing, filters.groups.get("tone", ANY), or_unread=True)


def marks_of(topic: Topic) -> dict[int, bool]:
    return dict(topic.marks.values_list("feedback", "is_match"))


def taught_share(marks: dict[int, bool]) -> float:
    """Returns how far the marks have replaced the prior. It takes both a yes and a no."""
    return min(len(marks) / ENOUGH_MARKS, 1) if len(set(marks.values())) == 2 else 0


def chosen_statements(topic: Topic) -> Ids:
    """Returns the embeddings, in any model, of the statements that a yes was about."""
    marks = topic.marks.filter(is_match=True, start__isnull=False)
    rows = marks.filter(
        feedback__embeddings__start__lte=F("start"), feedback__embeddings__end__gt=F("start")
    )
    return np.array(rows.values_list("feedback__embeddings", flat=True), np.int64)


def mark(topic: Topic, record: Feedback, is_match: bool | None, start: int | None = None) -> None:
    """Records whether a record is about the topic, and queues a recount. None takes a mark back.

    A yes is about the statement that begins at `start`, or else the record's likeliest. A no is
    about all of them.
    """
    if start is not None and start not in _starts(record):
        raise NoSuchStatement("No statement starts there. The text may have been edited.")
    with writing(topic.workspace_id):
        topic.marks.filter(feedback=record).delete()
        if is_match is not None:
            topic.marks.create(
                feedback=record, is_match=is_match, start=start if is_match else None
            )
        Topic.objects.filter(pk=topic.pk).update(revision=F("revision") + 1)
        runs.request(topic.workspace, Run.Kind.TOPICS)


def questions(topic: Topic, deployment: Deployment, count: int) -> list[Question]:
    """Returns the unmarked records that the classifier is least sure of, one for each text."""
    marks = marks_of(topic)
    sample = _kept_sample(topic, deployment, marks)
    statements = sample.pool.statements
    odds = sample.learn(topic, marks).odds(statements)
    best = statements.best(odds)
    # A first yes teaches more than any number of noes.
    distances = np.abs(odds[best]) if any(marks.values()) else -odds[best]
    ranked = best[np.argsort(distances, kind="stable")]
    asked = topic.marks.values("feedback__text_hash")
    chosen: dict[str, Question] = {}
    ranked = ranked[scope(topic).holds(statements.records[ranked])]
    for start in range(0, len(ranked), size := 2 * count + 20):
        rows = ranked[start : start + size]
        wanted = statements.records[rows].tolist()
        records = topic.workspace.feedback.exclude(text_hash__in=asked).in_bulk(wanted)
        found = spans(sample.embeddings[rows])
        for pk, embedding in zip(wanted, sample.embeddings[rows].tolist(), strict=True):
            if (record := records.get(pk)) and embedding in found:
                chosen.setdefault(record.text_hash, Question(record, *found[embedding]))
        if len(chosen) >= count:
            break
    return list(chosen.values())[:count]


def spans(embeddings: Ids) -> dict[int, tuple[int, int]]:
    """Returns the start and end of each of the embeddings that still exist."""
    rows = Embedding.objects.filter(pk__in=ids.subquery(embeddings))
    return {pk: (start, end) for pk, start, end in rows.values_list("id", "start", "end")}


def _starts(record: Feedback) -> set[int]:
    """Returns where its statements begin, and its passages if it has yet to be split."""
    stored = record.embeddings.values_list("start", flat=True)
    return {*stored, *(start for start, _ in splitter.split(record.full_text))}


def _prior(topic: Topic, space: Space) -> Prior:
    if not space.size:
        raise ModelError("No feedback is ready to be searched yet.")
    if topic.theme_id:
        return ThemePrior(space, topic)
    encode = partial(_raw_query, encoder_cache.encoder(space.deployment.version))
    return SearchPrior(space, topic.query, search_options(topic), encode)


def _leaning(priors: Vectors, is_match: Flags) -> Vectors:
    """Returns log-odds that are over 0 for the prior's matches alone."""
    odds = boundary.squeezed(priors)
    return np.where(is_match, np.maximum(odds, 0) + LEANING, np.minimum(odds, 0) - LEANING)


def _statements(prior: Prior, rows: Ids) -> Statements:
    """Reads statements from the index, whose vectors are all rotated in the same way."""
    own, distinct = prior.contents.statements, prior.contents.distinct
    slots = own.slots[rows]
    tones = (own.tones[rows, None] == np.arange(len(TONES))) * own.certainties[rows, None]
    return Statements(
        own.records[rows],
        distinct.codes[slots],
        distinct.scales[slots],
        own.weights[rows],
        tones,
        prior.scores(rows),
    )


def _draw_sample(topic: Topic, prior: Prior, marked: list[int]) -> Sample:
    """Reads the marked records, and a pool of those that pass the topic's filters."""
    contents, filters = prior.contents, search_options(topic).filters.without("tone")
    positions = np.flatnonzero(contents.statements.alive[contents.starts])
    records = contents.statements.records[contents.starts[positions]]
    is_within = filters.passes(topic.workspace_id, records)
    within = positions[is_within] if is_within.any() else positions
    whole = min(WHOLE_RECORDS, math.ceil(WHOLE_STATEMENTS / contents.sizes[within].mean()))
    closeness = np.maximum.reduceat(prior.closeness(), contents.starts)[within]
    kept = within[boundary.thinned(closeness, whole)]
    rows = contents.rows_at(np.union1d(kept, positions[np.isin(records, marked)]))
    query, scale = codes.encode(prior.vector[None])
    slots, distinct = contents.sampled(BACKGROUND), contents.distinct
    background = distinct.codes[slots] * distinct.scales[slots, None]
    pool = Pool(query[0] * scale, _statements(prior, rows), background)
    return Sample(pool, contents.statements.embeddings[rows])


def _kept_sample(topic: Topic, deployment: Deployment, marks: dict[int, bool]) -> Sample:
    """Returns a sample that is drawn again only when the workspace has changed by a thousandth.

    So the time that a question takes does not grow with the workspace.
    """
    age = round(1_000 * math.log1p(Space(deployment).turnover))
    # A theme's statements change with each run that finds themes.
    themes = topic.theme_id and runs.last_done(topic.workspace, Run.Kind.THEMES)
    read = partial(_read_sample, topic, deployment, (age, themes))
    sample = read(())
    outside = np.setdiff1d(np.array(list(marks), np.int64), sample.pool.statements.records)
    return read(tuple(outside.tolist())) if len(outside) else sample


@lru_cache(4)
def _read_sample(
    topic: Topic, deployment: Deployment, state: object, marked: tuple[int, ...]
) -> Sample:
    return _draw_sample(topic, _prior(topic, Space(deployment)), list(marked))


@lru_cache(1_000)
def _raw_query(encoder: Encoder, text: str) -> Vectors:
    """Embeds a topic's query, with a cache.

    Every topic is searched for each batch of new records, and a provider charges each time.
    """
    return encoder.raw_query(text)
