"""Learns a topic from a person's marks, and picks the records to ask about next."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Self

import numpy as np
from django.db.models import F, QuerySet

from core.arrays import Ids, Vectors
from core.database import writing
from feedback.models import Feedback
from insights import runs
from insights.algorithms import boundary
from insights.algorithms.boundary import ODDS_LIMIT, Boundary, Examples
from insights.models import Run, Topic
from search.encoders.encoder import Encoder
from search.encoders.spec import ModelError
from search.index import filter_cache, stored_vectors
from search.index.spaces import Space
from search.models import Deployment
from search.query.matcher import Matcher
from search.query.options import Options
from search.query.ranking import Ranking
from search.query.scores import top_positions
from search.registry import encoder_cache
from search.statements.filters import ANY, has_statement
from search.web.serializers import MatchingSerializer

# Questions are chosen among a sample of the workspace, and the records nearest to the topic.
SAMPLE = 10_000
NEAREST = 400


@dataclass(frozen=True)
class SearchPrior:
    """The log-odds that the topic's search gives each record. Only its matches are over 0."""

    records: Ids
    odds: Vectors

    @classmethod
    def from_ranking(cls, ranking: Ranking) -> Self:
        records, margins = ranking.margins()
        order = np.argsort(records)
        return cls(records[order], ODDS_LIMIT * np.tanh(margins[order] / ODDS_LIMIT))

    def at(self, records: Ids) -> Vectors:
        places = np.searchsorted(self.records, records).clip(max=len(self.records) - 1)
        return np.where(self.records[places] == records, self.odds[places], -ODDS_LIMIT)


@dataclass(frozen=True)
class TopicClassifier:
    """Scores records for one topic, from its search and its marks."""

    boundary: Boundary
    search: SearchPrior
    marks: dict[int, bool]

    def likelihoods(self, records: Ids, vectors: Vectors) -> Vectors:
        return self.boundary.tempered(len(self.marks)).likelihoods(vectors, self.search.at(records))

    def distances(self, records: Ids, vectors: Vectors) -> Vectors:
        """Returns how far each record is from the decision boundary.

        This is the boundary of the marks alone, which may be far from the search's threshold.
        """
        found: Vectors = np.abs(self.boundary.likelihoods(vectors, self.search.at(records)) - 0.5)
        return found


def search_options(topic: Topic) -> Options:
    return MatchingSerializer(data=topic.parameters).options()


def scope(topic: Topic) -> QuerySet[Feedback]:
    """Returns the records that pass the topic's filters.

    As in a search, one with no tones yet passes any tone.
    """
    filters = search_options(topic).filters
    has_tone = has_statement(topic.workspace_id, filters.groups.get("tone", ANY), or_unread=True)
    return filters.without("tone").apply(topic.workspace).filter(has_tone)


def mark(topic: Topic, record: Feedback, is_match: bool | None) -> None:
    """Records whether a record is about the topic, and queues a recount. None takes a mark back."""
    with writing(topic.workspace_id):
        topic.marks.filter(feedback=record).delete()
        if is_match is not None:
            topic.marks.create(feedback=record, is_match=is_match)
        Topic.objects.filter(pk=topic.pk).update(revision=F("revision") + 1)
        runs.request(topic.workspace, Run.Kind.TOPICS)


def learn(topic: Topic, space: Space) -> TopicClassifier:
    """Fits the topic's classifier.

    Until there are both a yes and a no, the topic is its search's matches.
    """
    if not space.size:
        raise ModelError("No feedback is ready to be searched yet.")
    deployment = space.deployment
    encode = partial(_raw_query, encoder_cache.encoder(deployment.version))
    matcher = Matcher(space, topic.query, search_options(topic), encode=encode)
    search = SearchPrior.from_ranking(Ranking(matcher))
    marks = dict(topic.marks.values_list("feedback", "is_match"))
    records, vectors = stored_vectors.record_vectors(deployment, np.array(list(marks), np.int64))
    answers = np.array([marks[pk] for pk in records.tolist()], bool)
    if not answers.any() or answers.all():
        return TopicClassifier(boundary.from_search(len(matcher.vector)), search, marks)
    sampled, others = _sample(deployment, space.turnover)
    marked, pool = Examples(vectors, search.at(records)), Examples(others, search.at(sampled))
    return TopicClassifier(boundary.learn(matcher.vector, marked, answers, pool), search, marks)


def questions(topic: Topic, deployment: Deployment, count: int) -> list[Feedback]:
    """Returns the unmarked records that the classifier is least sure of, one for each text."""
    space = Space(deployment)
    classifier = learn(topic, space)
    search = classifier.search
    filters = search_options(topic).filters.without("tone")
    places = np.flatnonzero(
        filter_cache.passes_filters(topic.workspace_id, filters, search.records)
    )
    near = search.records[places[top_positions(search.odds[places], places, NEAREST)]]
    pools = _sample(deployment, space.turnover), stored_vectors.record_vectors(deployment, near)
    records = np.concatenate([pool[0] for pool in pools])
    if any(classifier.marks.values()):
        distances = np.concatenate([classifier.distances(*pool) for pool in pools])
    else:  # A first yes teaches more than any number of noes.
        distances = -search.at(records)
    ranked = records[np.argsort(distances, kind="stable")]
    asked = topic.marks.values("feedback__text_hash")
    chosen: dict[str, Feedback] = {}
    for start in range(0, len(ranked), 200):
        some = ranked[start : start + 200].tolist()
        found = scope(topic).exclude(text_hash__in=asked).in_bulk(some)
        for record in filter(None, map(found.get, some)):
            chosen.setdefault(record.text_hash, record)
        if len(chosen) >= count:
            break
    return list(chosen.values())[:count]


@lru_cache(1_000)
def _raw_query(encoder: Encoder, text: str) -> Vectors:
    """Embeds a topic's query, with a cache.

    Every topic is searched for each batch of new records, and a provider charges each time.
    """
    return encoder.raw_query(text)


def _sample(deployment: Deployment, turnover: int) -> tuple[Ids, Vectors]:
    # Read again only once the workspace has changed by a tenth or so.
    return _read_sample(deployment, round(10 * math.log1p(turnover)))


@lru_cache(4)
def _read_sample(deployment: Deployment, age: int) -> tuple[Ids, Vectors]:
    rng = np.random.default_rng(0)
    records, vectors = stored_vectors.record_vectors(
        deployment, rng.permutation(stored_vectors.every_record(deployment))[:SAMPLE]
    )
    order = rng.permutation(len(records))
    return records[order], vectors[order]
