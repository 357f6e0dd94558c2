"""Tags the records that are about a topic, and counts them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet

from core import ids
from core.arrays import Ids
from core.database import writing
from feedback.extracts.facts import Facts
from insights import bulk_rows
from insights.alerts import announcer
from insights.algorithms import boundary
from insights.algorithms.boundary import ENOUGH_MARKS
from insights.models import Run, Tag, Topic, TopicMark
from insights.themes.membership import Members
from insights.topics import learner, priors
from insights.topics.priors import Hit
from search.index.spaces import Space
from search.models import Deployment

DRIFT = 0.05
COUNTED_AT = ["workspace_id", "revision", "counted_revision", "version_id", "turnover"]
# A taught topic also keeps the records that are possibly about it.
POSSIBLE, SURE = 0.2, 0.8


@dataclass(frozen=True)
class Teaching:
    """The marks that a topic's matches rest on."""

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


@dataclass(frozen=True)
class Tally(Teaching):
    """How many records a topic matches."""

    count: int
    # The matches that the classifier is sure of, and all that it finds possible. No interval.
    sure: int
    possible: int


def teaching(topic: Topic) -> Teaching:
    answers = list(topic.marks.values_list("is_match", flat=True))
    return Teaching(sum(answers), answers.count(False))


def tally(topic: Topic, among: Facts | None = None) -> Tally:
    members, among = Members(topic.workspace_id), among or Facts.of(topic.workspace_id)
    tags = members.tags(topic.pk)
    likelihoods = tags["fit"][among.holds(tags["records"])]
    sure, possible = (int(np.count_nonzero(likelihoods >= least)) for least in (SURE, POSSIBLE))
    # A followed theme has the theme's records, even while it waits to be counted.
    count = among.among(members.in_topic(topic.pk, topic.theme_id)).size
    taught = teaching(topic)
    return Tally(taught.yes, taught.no, count, min(sure, count), max(possible, count))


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
    topics = [topic for topic in job.workspace.topics.all() if is_stale(topic, space)]
    job.advance(total=len(topics))
    for topic in topics:
        row = Topic.objects.filter(pk=topic.pk)
        # Set first, so that an edit of its theme meanwhile leaves it stale.
        row.update(version=space.deployment.version, turnover=0)
        hits = _hits(topic, space, None)
        with writing(job.workspace_id):
            if row.update(counted_revision=topic.revision, turnover=space.turnover):
                _store(topic, topic.tags.all(), hits, topic.marks.all())
        job.advance(done=job.done + 1)


def score_arrivals(deployment: Deployment, records: Ids) -> dict[Topic, dict[int, Hit]]:
    """Returns the new records' hits for each topic.

    A search that has not been counted with this model is skipped: it is about to be, in full.
    """
    space = Space(deployment)
    is_ready = Q(version=deployment.version_id) | Q(theme__isnull=False)
    return {
        topic: _hits(topic, space, records) if len(records) else {}
        for topic in deployment.workspace.topics.filter(is_ready)
    }


def tag_arrivals(found: dict[Topic, dict[int, Hit]], records: Ids, new: list[int]) -> None:
    these = {"feedback__in": ids.subquery(records)}
    for topic in Topic.objects.filter(pk__in=[each.pk for each in found]):
        _store(topic, topic.tags.filter(**these), found[topic], topic.marks.filter(**these))
        announcer.announce_matches(topic, new)


def _hits(topic: Topic, space: Space, records: Ids | None) -> dict[int, Hit]:
    """Returns those of the records, or of all, that may be about the topic or have a yes."""
    # Read now what storing will need, which could otherwise keep other writers waiting.
    tally(topic, learner.scope(topic))
    marks = learner.marks_of(topic)
    share = learner.taught_share(marks)
    yeses = np.array([pk for pk, is_match in marks.items() if is_match], np.int64)
    hits = priors.mentioned(topic, records) if topic.theme_id and not share else {}
    if topic.theme_id and not share and not len(yeses):
        return hits
    classifier = learner.TopicClassifier(topic, space)
    if not share:  # Only the prior's matches can be hits, and a theme's are known already.
        prior = classifier.prior
        matches = prior.contents.statements.records[prior.matching_rows]
        wanted = yeses if topic.theme_id else np.union1d(matches, yeses)
        records = wanted if records is None else np.intersect1d(wanted, records)
    scored = classifier.scored(records, share)
    likelihoods = boundary.likelihoods(scored.odds)
    keep = (likelihoods >= POSSIBLE) | np.isin(scored.records, yeses)
    spans = learner.spans(scored.embeddings[keep])
    columns = (each[keep].tolist() for each in (scored.records, scored.embeddings, likelihoods))
    return hits | {
        record: Hit(likelihood, *spans.get(embedding, ()))
        for record, embedding, likelihood in zip(*columns, strict=True)
    }


def _store(
    topic: Topic, old: QuerySet[Tag], hits: dict[int, Hit], marks: Iterable[TopicMark]
) -> None:
    """Replaces the topic's tags. A person's mark overrides the classifier."""
    hits = hits | {
        mark.feedback_id: hits.get(mark.feedback_id, Hit(0))._replace(
            likelihood=float(mark.is_match)
        )
        for mark in marks
    }
    within = learner.scope(topic).among(np.array(sorted(hits), np.int64)).records
    rows = [(pk, topic.pk, *hits[pk]) for pk in within.tolist() if hits[pk].likelihood]
    bulk_rows.replace(topic.workspace, old, ["topic_id", "likelihood", "start", "end"], rows)
