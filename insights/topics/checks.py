"""Checks a topic's count against a person's answers about a random sample of its records.

Records are drawn a round at a time, and each answer is also a mark, so later rounds are aimed
better. A draw keeps the numbers that it was made with, which is why that brings no bias.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.functional import cached_property

from core.database import writing
from core.errors import Refused
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from insights.algorithms import boundary, sampling
from insights.models import Tag, Topic
from insights.models.topics import Draw
from insights.topics import learner
from insights.topics.learner import Question
from search.encoders.spec import ModelError
from search.index.spaces import Space
from search.registry import deployments

ROUND = 10
# The classifier is held back from being sure, so its log-odds are too small by about this factor.
SHARPNESS = 1.35
# Fewer answers than the first give no interval that can be relied on. The second give a useful one.
MIN_ANSWERS, ENOUGH_ANSWERS = 20, 100


class CannotCheck(Refused):
    """There is nothing to draw from, or the answer is to no question."""


@dataclass(frozen=True)
class Estimate:
    """How many records are truly about a topic, with a 90% confidence interval."""

    count: int
    low: int
    high: int
    answers: int


class Check:
    """Where a topic's check stands. It is of the records that there were when it began."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self.began_at: datetime | None = topic.check_began_at
        self.size = topic.check_size

    @cached_property
    def answers(self) -> int:
        return sum(draw.is_match is not None for draw in self._draws)

    @cached_property
    def question(self) -> Question | None:
        draw = _waiting(self.topic).select_related("feedback").first()
        return Question.at(draw.feedback, draw.start) if draw and draw.feedback else None

    @property
    def last_answered(self) -> int | None:
        """The record whose answer can be taken back."""
        answered = [draw.feedback_id for draw in self._draws if draw.is_match is not None]
        return answered[-1] if answered else None

    @property
    def arrived(self) -> int:
        return self._sizes["arrived"]

    @property
    def gone(self) -> int:
        """How many of its records have since been deleted, or no longer pass the filters."""
        return abs(self.size - self._sizes["left"])

    @cached_property
    def is_complete(self) -> bool:
        """Whether every one of its records has a mark, so that nothing is left to estimate."""
        return self.began_at is not None and len(self._marks) >= self._sizes["left"]

    @cached_property
    def at_start(self) -> Estimate | None:
        """The estimate for the records that it began with."""
        if self.is_complete:
            return Estimate(count := sum(self._marks), count, count, self.answers)
        if self.answers < MIN_ANSWERS:
            return None
        rows = []
        for draw in self._draws:
            if draw.is_match is None and draw.feedback_id:
                break
            # A record that was deleted before its turn is no longer a match.
            numbers = draw.chance, draw.likelihood, draw.expected, draw.variance
            rows.append((*numbers, bool(draw.is_match)))
        draws = sampling.Draws._make(map(np.array, zip(*rows, strict=True)))
        # No fewer than have been marked as matches.
        count, low, high = (
            max(round(each), sum(self._marks)) for each in sampling.interval(draws, self.size)
        )
        return Estimate(count, low, high, self.answers)

    @cached_property
    def estimate(self) -> Estimate | None:
        """The estimate for today's records, unless too many have come or gone.

        Any of those may be a match, so each widens the interval by one, until it has doubled.
        """
        if not (then := self.at_start):
            return None
        gone = 0 if self.is_complete else self.gone
        if self.arrived + gone > then.high - then.low:
            return None
        new = self.topic.tags.filter(feedback__gt=self.topic.check_up_to, likelihood__gte=Tag.MATCH)
        count = then.count + (new.count() if self.arrived else 0)
        return Estimate(count, max(then.low - gone, 0), then.high + self.arrived, then.answers)

    @cached_property
    def _draws(self) -> list[Draw]:
        return list(self.topic.draws.order_by("id")) if self.began_at else []

    @cached_property
    def _marks(self) -> list[bool]:
        marks = np.array(self.topic.marks.values_list("feedback", "is_match"), int).reshape(-1, 2)
        return [bool(each) for each in marks[_records(self.topic).holds(marks[:, 0]), 1]]

    @cached_property
    def _sizes(self) -> dict[str, int]:
        if not self.began_at:
            return {"left": 0, "arrived": 0}
        records = learner.scope(self.topic).records
        left = int(np.searchsorted(records, self.topic.check_up_to, side="right"))
        return {"left": left, "arrived": len(records) - left}


def estimate(topic: Topic) -> Estimate | None:
    """Returns the checked count for the whole workspace.

    It is None without enough answers, and once many records have come or gone since the check.
    """
    return Check(topic).estimate


def start(topic: Topic, again: bool = False) -> None:
    """Begins a check, or goes on with the one under way. Earlier answers stay as marks."""
    now = learner.scope(topic)
    with writing(topic.workspace_id):
        topic.refresh_from_db()
        if again or not topic.check_began_at:
            if not now.size:
                raise CannotCheck("There are no records to check.")
            topic.draws.all().delete()
            topic.check_began_at = timezone.now()
            topic.check_size, topic.check_up_to = now.size, int(now.records[-1])
            topic.save(update_fields=["check_began_at", "check_size", "check_up_to"])
    _draw_round(topic)


def answer(topic: Topic, record: Feedback, is_match: bool | None) -> None:
    """Answers the open question, or corrects an earlier answer. None takes the last one back.

    No question can be skipped, since those that a person would skip are not a random few.
    """
    with writing(topic.workspace_id):
        draw = topic.draws.filter(feedback=record).first()
        if not draw or _waiting(topic).filter(pk__lt=draw.pk).exists():
            raise CannotCheck("The check is not asking about this record.")
        if is_match is None and topic.draws.filter(pk__gt=draw.pk, is_match__isnull=False).exists():
            raise CannotCheck("Only the last answer can be taken back.")
        topic.draws.filter(pk=draw.pk).update(is_match=is_match)
        learner.mark(topic, record, is_match)
    _draw_round(topic)


def _records(topic: Topic) -> Facts:
    within = learner.scope(topic)
    return within.where(within.records <= topic.check_up_to)


def _waiting(topic: Topic) -> QuerySet[Draw]:
    return topic.draws.filter(is_match=None, feedback__isnull=False).order_by("id")


def _draw_round(topic: Topic) -> None:
    """Draws more questions if none is waiting. Marked records are known, and are not drawn."""
    if _waiting(topic).exists():
        return
    drawn = list(topic.draws.values_list("feedback", flat=True))
    classifier = _classifier(topic)
    records = _records(topic).without(np.array([pk for pk in drawn if pk], np.int64)).records
    yeses = [pk for pk, is_match in classifier.marks.items() if is_match]
    known = int(np.isin(records, yeses).sum())
    if not len(records := records[~np.isin(records, list(classifier.marks))]):
        return
    scored = classifier.scored(records)
    places = np.searchsorted(records, scored.records)
    found = boundary.likelihoods(SHARPNESS * scored.odds)
    # A record that has no vectors yet is as likely as any.
    likelihoods = np.full(len(records), float(found.mean()) if len(found) else 0.5)
    embeddings = np.zeros(len(records), np.int64)
    likelihoods[places], embeddings[places] = found, scored.embeddings
    picks = sampling.draw(likelihoods, ROUND, np.random.default_rng())
    spans = learner.spans(embeddings[[pick.position for pick in picks]])
    draws = [
        Draw(
            topic=topic,
            feedback_id=int(records[pick.position]),
            start=spans.get(int(embeddings[pick.position]), (0, 0))[0],
            chance=pick.chance,
            likelihood=pick.likelihood,
            expected=known + pick.expected,
            variance=pick.variance,
        )
        for pick in picks
    ]
    with writing(topic.workspace_id):
        is_same = Topic.objects.filter(pk=topic.pk, check_began_at=topic.check_began_at).exists()
        if is_same and topic.draws.count() == len(drawn):
            alive = topic.workspace.feedback.only("id").in_bulk([d.feedback_id for d in draws])
            Draw.objects.bulk_create(draw for draw in draws if draw.feedback_id in alive)


def _classifier(topic: Topic) -> learner.TopicClassifier:
    if not (deployment := deployments.active(topic.workspace)):
        raise ModelError("No feedback is ready to be searched yet.")
    return learner.TopicClassifier(topic, Space(deployment))
