"""Tags the records that are about a topic, and says how far their number can be trusted."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet

from core.arrays import Ids, Vectors
from core.database import writing
from feedback.models import Feedback
from insights import bulk_rows
from insights.alerts import announcer
from insights.algorithms.boundary import ENOUGH_MARKS, POSSIBLE, SURE
from insights.models import Run, Tag, Topic, TopicMark
from insights.topics import learner
from search.index import ids, stored_vectors
from search.index.spaces import Space
from search.models import Deployment

DRIFT = 0.05
COUNTED_AT = ["workspace_id", "revision", "counted_revision", "version_id", "turnover"]
# A pass holds a number for every record and topic.
TOPICS_PER_PASS = 25


@dataclass(frozen=True)
class Tally:
    """A topic's count with its likely range, and the marks that it rests on."""

    count: int
    low: int
    high: int
    yes: int
    no: int

    @property
    def marks(self) -> int:
        return self.yes + self.no

    @property
    def trust(self) -> str:
        if not self.yes or not self.no:
            return "untaught"
        return "fair" if self.marks >= ENOUGH_MARKS else "rough"


def tally(topic: Topic, records: QuerySet[Feedback] | None = None) -> Tally:
    tags = topic.tags.all() if records is None else topic.tags.filter(feedback__in=records)
    thresholds = {"count": Tag.MATCH, "low": SURE, "high": POSSIBLE}
    counts = tags.aggregate(
        **{n: Count("id", filter=Q(likelihood__gte=b)) for n, b in thresholds.items()}
    )
    answers = list(topic.marks.values_list("is_match", flat=True))
    return Tally(**counts, yes=sum(answers), no=answers.count(False))


def is_stale(topic: Any, space: Space) -> bool:
    """Tells whether a topic must be counted again, reading only the fields in COUNTED_AT.

    Where its matches end moves as the workspace changes.
    """
    return bool(
        topic.counted_revision != topic.revision
        or topic.version_id != space.deployment.version_id
        or abs(topic.turnover - space.turnover) > DRIFT * space.size
    )


def run(job: Run, space: Space) -> None:
    deployment, workspace = space.deployment, job.workspace
    topics = [topic for topic in job.workspace.topics.all() if is_stale(topic, space)]
    every = stored_vectors.every_record(deployment)
    job.advance(total=len(every) * math.ceil(len(topics) / TOPICS_PER_PASS))
    for start in range(0, len(topics), TOPICS_PER_PASS):
        classifiers = {
            topic: learner.learn(topic, space) for topic in topics[start : start + TOPICS_PER_PASS]
        }
        found: dict[Topic, dict[int, float]] = {topic: {} for topic in classifiers}
        for block in stored_vectors.blocks(deployment, every):
            records, vectors = block.record_vectors()
            for topic, classifier in classifiers.items():
                found[topic] |= _possible_matches(classifier, records, vectors)
            job.advance(done=job.done + len(records))
        counted = {"version": deployment.version, "turnover": space.turnover}
        for topic, likely in found.items():
            with writing(workspace.pk):
                row = Topic.objects.filter(pk=topic.pk)
                if row.update(counted_revision=topic.revision, **counted):
                    _store(topic, topic.tags.all(), likely, topic.marks.all())


def score_arrivals(
    deployment: Deployment, records: Ids, vectors: Vectors
) -> dict[Topic, dict[int, float]]:
    """Returns the new records' likelihoods for each topic.

    A topic that has not been counted with this model is skipped: it is about to be, in full.
    """
    space = Space(deployment)
    topics = deployment.workspace.topics.filter(version=deployment.version_id)
    return {
        topic: _possible_matches(learner.learn(topic, space), records, vectors)
        if len(records)
        else {}
        for topic in topics
    }


def tag_arrivals(found: dict[Topic, dict[int, float]], records: Ids, new: list[int]) -> None:
    these = {"feedback__in": ids.subquery(records)}
    for topic in Topic.objects.filter(pk__in=[each.pk for each in found]):
        _store(topic, topic.tags.filter(**these), found[topic], topic.marks.filter(**these))
        announcer.announce_matches(topic, new)


def _possible_matches(
    classifier: learner.TopicClassifier, records: Ids, vectors: Vectors
) -> dict[int, float]:
    likelihoods = classifier.likelihoods(records, vectors)
    keep = likelihoods >= POSSIBLE
    return dict(zip(records[keep].tolist(), likelihoods[keep].tolist(), strict=True))


def _store(
    topic: Topic, old: QuerySet[Tag], likely: dict[int, float], marks: Iterable[TopicMark]
) -> None:
    """Replaces the topic's tags. A person's mark overrides the classifier."""
    likely = likely | {mark.feedback_id: float(mark.is_match) for mark in marks}
    within = ids.from_queryset(learner.scope(topic).filter(pk__in=ids.subquery(likely)))
    rows = [(pk, topic.pk, likely[pk]) for pk in within.tolist() if likely[pk]]
    bulk_rows.replace(topic.workspace, old, ["topic_id", "likelihood"], rows)
