"""Looks at the last weeks that have feedback for spikes and emerging issues."""

from datetime import timedelta

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from core.arrays import Ids
from core.database import writing
from feedback.models import Feedback
from insights import bulk_rows
from insights.alerts import announcer
from insights.algorithms import anomalies, neighbours, phrases, substance
from insights.labels import phrase_checker, prune
from insights.models import Alert, Issue, Run
from insights.trends.periods import Periods
from insights.trends.subjects import Breakdown, GroupStats
from search.index import ids, stored_vectors
from search.index.spaces import Space
from search.models import Deployment
from search.registry import encoder_cache

# An issue may take this many weeks to show, which it does in a workspace with little feedback.
WINDOWS = [1, 2]
LOW_WEEKLY_VOLUME = 200
MAX_RECENT = 5_000
MAX_EARLIER = 20_000
# A spike that has not been seen for this long is over, and the next is a new event.
SPIKE_ENDS = timedelta(days=7)


def run(job: Run, space: Space) -> None:
    job.advance(total=1 + len(WINDOWS))
    breakdown = Breakdown.for_workspace(job.workspace)
    if not (weeks := breakdown.weeks):
        return
    for done, window in enumerate(WINDOWS, 1):
        if len(weeks) > 2 * window and (
            window == 1 or breakdown.weekly_totals[-1] < LOW_WEEKLY_VOLUME
        ):
            _find_issues(space.deployment, breakdown, weeks, window)
        job.advance(done=done)
    for subject in breakdown.spiking(breakdown.watched()):
        _record_spike(
            subject, subject.facts.records[weeks.indexes(subject.facts.seconds) == len(weeks) - 1]
        )


def _find_issues(deployment: Deployment, breakdown: Breakdown, weeks: Periods, window: int) -> None:
    facts, places = breakdown.facts, weeks.indexes(breakdown.facts.seconds)
    is_recent = places >= len(weeks) - window
    is_earlier = facts.seconds < facts.seconds[is_recent].min()
    earlier = _sample(facts.records[is_earlier], MAX_EARLIER)
    recent = _sample(facts.records[is_recent], min(MAX_RECENT, len(earlier) // 2))
    texts = bulk_rows.text_openings(deployment.workspace, recent)
    # One text that is sent many times is no issue, and nor is a run of "thanks".
    distinct = {text: pk for pk, text in texts.items() if not substance.is_filler(text)}
    records, vectors = stored_vectors.record_vectors(
        deployment, np.array(list(distinct.values()), np.int64)
    )
    before = stored_vectors.record_vectors(deployment, earlier)[1]
    if not (groups := anomalies.emerging(vectors, before)):
        return
    centre, encoder = before.mean(axis=0), encoder_cache.encoder(deployment.version)
    rest = np.setdiff1d(np.arange(len(records)), np.concatenate(groups))[:1000]
    described = [
        phrases.Group(
            [texts[pk] for pk in records[rows].tolist()],
            neighbours.centred(vectors[rows].sum(axis=0), len(rows) * centre),
        )
        for rows in [*groups, rest]
    ]
    labels = phrases.labels(
        described, lambda t: neighbours.centred(encoder.short_queries(t), centre)
    )
    for rows, label in zip(groups, labels, strict=False):
        _record_issue(deployment, records[rows].tolist(), label[0] if label else phrases.NO_LABEL)


def _sample(records: Ids, size: int) -> Ids:
    return np.random.default_rng(0).permutation(records)[:size]


def _record_issue(deployment: Deployment, records: list[int], label: str) -> None:
    workspace = deployment.workspace
    with writing(workspace.pk):
        members = workspace.feedback.filter(pk__in=records)
        if not members.exists():
            return
        label = prune(label, phrase_checker(workspace.pk))  # Some may have been deleted meanwhile.
        known = workspace.issues.filter(records__in=members).order_by("id").first()
        issue: Issue = known or workspace.issues.create(label=label)
        issue.records.add(*members.values_list("id", flat=True))
        if not known and announcer.any_recent(members) and not _is_announced(members):
            announcer.announce(workspace, Alert.Kind.ISSUE, members, issue=issue)


def _record_spike(subject: GroupStats, records: Ids) -> None:
    workspace, now = subject.group.workspace, timezone.now()
    about = {subject.kind: subject.group}
    with writing(workspace.pk):
        members = workspace.feedback.filter(pk__in=ids.subquery(records))
        spikes = workspace.alerts.filter(kind=Alert.Kind.SPIKE, **about)
        if spikes.filter(seen_at__gt=now - SPIKE_ENDS).update(seen_at=now):
            return
        # A tracked topic's spike is wanted even when a theme has told of the same records.
        if announcer.any_recent(members) and ("topic" in about or not _is_announced(members)):
            announcer.announce(
                workspace, Alert.Kind.SPIKE, members, expected=subject.expected, **about
            )


def _is_announced(records: QuerySet[Feedback]) -> bool:
    """Tells whether an alert already covers half of the records.

    The same event can show as an issue and as a spike, or under a theme that is new.
    """
    announced = records.filter(alerts__kind__in=[Alert.Kind.SPIKE, Alert.Kind.ISSUE]).distinct()
    return 2 * announced.count() >= records.count()
