"""Tags the records that are about a topic, and says how far their number can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, F, Q, QuerySet

from feedback.models import Feedback
from insights import storing
from insights.alerts import raising
from insights.learning.boundary import POSSIBLE, SURE, Boundary
from insights.models import Alert, Run, Tag, Topic, TopicMark
from insights.topics import teaching
from search.encoders.spec import Ids, Vectors
from search.index import ids, stored
from search.index.scan import Space
from search.models import Deployment
from workspaces.database import writing

ENOUGH_MARKS = 30


@dataclass(frozen=True)
class Tally:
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
    bars = {"count": Tag.MATCH, "low": SURE, "high": POSSIBLE}
    counts = tags.aggregate(
        **{n: Count("id", filter=Q(likelihood__gte=b)) for n, b in bars.items()}
    )
    answers = list(topic.marks.values_list("is_match", flat=True))
    return Tally(**counts, yes=sum(answers), no=answers.count(False))


def stale(deployment: Deployment) -> QuerySet[Topic]:
    topics = deployment.workspace.topics
    return topics.exclude(counted_revision=F("revision"), version=deployment.version_id)


def run(job: Run, space: Space) -> None:
    deployment, workspace = space.deployment, job.workspace
    topics = list(stale(deployment))
    lessons = [teaching.learn(topic, deployment).boundary for topic in topics]
    every = stored.every_record(deployment) if topics else np.empty(0, np.int64)
    job.advance(total=len(every))
    found: list[dict[int, float]] = [{} for _ in topics]
    for block in stored.blocks(deployment, every):
        records, vectors = block.whole()
        for boundary, likely in zip(lessons, found, strict=True):
            likely |= _likely(boundary, records, vectors)
        job.advance(done=job.done + len(records))
    for topic, boundary, likely in zip(topics, lessons, found, strict=True):
        learned = {"weights": boundary.weights.astype("<f4").tobytes(), "bias": boundary.bias}
        with writing(workspace.pk):
            row = Topic.objects.filter(pk=topic.pk)
            if row.update(counted_revision=topic.revision, version=deployment.version, **learned):
                _store(topic, topic.tags.all(), likely, topic.marks.all())


def tag_arrivals(deployment: Deployment, records: Ids, vectors: Vectors, new: list[int]) -> None:
    """A topic that has not been counted with this model yet is about to be, in full."""
    workspace, these = deployment.workspace, {"feedback__in": ids.subquery(records)}
    for topic in workspace.topics.filter(version=deployment.version_id):
        boundary = Boundary(np.frombuffer(topic.weights, "<f4"), topic.bias)
        likely = _likely(boundary, records, vectors)
        _store(topic, topic.tags.filter(**these), likely, topic.marks.filter(**these))
        matches = raising.just_in(
            workspace.feedback.filter(pk__in=new, created_at__gt=topic.created_at)
        )
        matches = matches.filter(tags__topic=topic, tags__likelihood__gte=Tag.MATCH)
        if topic.alerts_on_match and matches.exists():
            raising.announce(workspace, Alert.Kind.MATCH, matches, topic=topic)


def _likely(boundary: Boundary, records: Ids, vectors: Vectors) -> dict[int, float]:
    chances = boundary.likelihoods(vectors)
    keep = chances >= POSSIBLE
    return dict(zip(records[keep].tolist(), chances[keep].tolist(), strict=True))


def _store(
    topic: Topic, old: QuerySet[Tag], likely: dict[int, float], marks: Iterable[TopicMark]
) -> None:
    """A person's word is final."""
    likely = likely | {mark.feedback_id: float(mark.is_match) for mark in marks}
    within = ids.from_queryset(teaching.scope(topic).filter(pk__in=ids.subquery(likely)))
    rows = [(pk, topic.pk, likely[pk]) for pk in within.tolist() if likely[pk]]
    storing.replace(topic.workspace, old, "topic_id likelihood", rows)
