"""Saves a topic, asks about the records that it is least sure of, and learns from the answers."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from django.db.models import F, QuerySet

from feedback.models import Feedback
from insights import runs
from insights.learning import boundary
from insights.learning.boundary import Boundary
from insights.models import Run, Topic
from search import loaded
from search.encoders.encoder import unit
from search.encoders.spec import Ids, ModelError, Vectors
from search.index import spaces, stored
from search.models import Deployment
from search.query import calibration
from search.query.matching import Matcher
from search.query.options import Mode, Options
from search.serializers import MatchingSerializer
from workspaces.database import writing

# Questions are chosen among a sample of the workspace, and the records nearest to the topic.
SAMPLE = 10_000
NEAREST = 400


@dataclass(frozen=True)
class Lesson:
    boundary: Boundary
    query: Vectors
    marks: dict[int, bool]
    heart: Vectors  # Of what is known to belong.


def options_of(topic: Topic) -> Options:
    return MatchingSerializer(data=topic.parameters).options()


def scope(topic: Topic) -> QuerySet[Feedback]:
    return options_of(topic).filters.apply(topic.workspace)


def mark(topic: Topic, record: Feedback, is_match: bool | None) -> None:
    """None takes a mark back."""
    with writing(topic.workspace_id):
        topic.marks.filter(feedback=record).delete()
        if is_match is not None:
            topic.marks.create(feedback=record, is_match=is_match)
        Topic.objects.filter(pk=topic.pk).update(revision=F("revision") + 1)
        runs.request(topic.workspace, Run.Kind.TOPICS)


def learn(topic: Topic, deployment: Deployment) -> Lesson:
    """Until there are both a yes and a no, the boundary is that of the search."""
    if not (space := spaces.of(deployment)).size:
        raise ModelError("No feedback is ready to be searched yet.")
    matcher = Matcher(space, loaded.encoder(deployment.version), topic.query)
    marks = dict(topic.marks.values_list("feedback", "is_match"))
    records, vectors = stored.whole(deployment, np.array(list(marks), np.int64))
    answers = np.array([marks[pk] for pk in records.tolist()], bool)
    query, measured = matcher.vector, calibration.current(space)
    if answers.any() and not answers.all():
        found = boundary.learn(query, vectors, answers, _sample(deployment, space.turnover)[1])
    else:
        options = replace(options_of(topic), mode=Mode.SEMANTIC)
        threshold = matcher.threshold(measured, options)
        threshold = float((vectors[~answers] @ query + 0.001).max(initial=threshold))
        threshold = float((vectors[answers] @ query - 0.001).min(initial=threshold))
        found = boundary.around(query, threshold, measured.spread)
    return Lesson(found, query, marks, unit(np.vstack([query, vectors[answers]]).mean(axis=0)))


def questions(topic: Topic, deployment: Deployment, count: int) -> list[Feedback]:
    lesson, space = learn(topic, deployment), spaces.of(deployment)
    near = space.scan(lesson.heart).filtered(options_of(topic).filters).top(NEAREST)
    pools = (
        _sample(deployment, space.turnover),
        stored.whole(deployment, np.array([h.record for h in near], np.int64)),
    )
    records = np.concatenate([pool[0] for pool in pools])
    if any(lesson.marks.values()):
        doubts = [np.abs(lesson.boundary.likelihoods(pool[1]) - 0.5) for pool in pools]
    else:  # A first yes teaches more than any number of noes.
        doubts = [-(pool[1] @ lesson.query) for pool in pools]
    ranked = records[np.argsort(np.concatenate(doubts), kind="stable")]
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


def _sample(deployment: Deployment, turnover: int) -> tuple[Ids, Vectors]:
    # Read again only once the workspace has changed by a tenth or so.
    return _read_sample(deployment, round(10 * math.log1p(turnover)))


@lru_cache(4)
def _read_sample(deployment: Deployment, age: int) -> tuple[Ids, Vectors]:
    chance = np.random.default_rng(0)
    records, vectors = stored.whole(
        deployment, chance.permutation(stored.every_record(deployment))[:SAMPLE]
    )
    order = chance.permutation(len(records))
    return records[order], vectors[order]
