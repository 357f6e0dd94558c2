"""Decides which analyses are due, with the same few queries for any number of workspaces."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone

from insights import arrivals, runs
from insights.algorithms.anomalies import LEAST_RECORDS
from insights.models import Arrival, Run, Topic
from insights.topics import tagger
from jobs.models import State
from jobs.runner import KEEPS_STOPPING
from search.embed import backlog
from search.index import spaces
from search.index.spaces import Space
from workspaces.models import Workspace

Kind = Run.Kind
# Themes and suggestions are learned again once this share of the workspace has changed.
DRIFT = 0.25
# A run that nobody asked for follows the last of its kind no sooner than this.
PAUSE = timedelta(seconds=30)
PAUSE_A_RECORD = timedelta(milliseconds=1)
# Once there is enough new feedback to be a surge, trends wait no longer than this.
TRENDS_PAUSE = timedelta(seconds=20)
AFTER_A_FAILURE = timedelta(hours=1)
# With no more than this share waiting to be embedded, an analysis is of nearly everything.
UNEMBEDDED = 0.02
RUN_FIELDS = [
    "workspace_id",
    "kind",
    "state",
    "error",
    "created_at",
    "version_id",
    "parts",
    "turnover",
]


def due_workspaces() -> set[int]:
    """The workspaces that have new feedback to place, or an analysis that is out of date."""
    arrived = Workspace.objects.filter(Exists(Arrival.objects.filter(workspace=OuterRef("pk"))))
    outdated = {space.deployment.workspace_id for space, _ in _outdated(spaces.active())}
    return outdated.union(arrived.values_list("id", flat=True))


def due_kinds(space: Space) -> list[Run.Kind]:
    """The analyses to run next, in order, unless feedback is still arriving in bulk."""
    workspace = space.deployment.workspace
    if is_embedding(space) or workspace.imports.unfinished().exists():
        return []
    due = [kind for _, kind in _outdated([space])]
    if arrivals.are_waiting(workspace):
        return [] if due[:1] == [Kind.TRENDS] else due[:1]
    if due and due[0] != Kind.TRENDS and _has_unseen_feedback(space):
        return [Kind.TRENDS, due[0]]  # The others may take minutes, and an alert cannot wait.
    return due[:1]


def _has_unseen_feedback(space: Space) -> bool:
    """Whether feedback has changed since the last look at trends, which was with this model."""
    workspace, version = space.deployment.workspace, space.deployment.version_id
    last = runs.last(workspace, Kind.TRENDS)
    if not last or last.state != State.DONE or last.version_id != version:
        return False
    # A topic that has yet to be counted would miss the arrivals' matches.
    return (
        last.turnover != space.turnover and not workspace.topics.exclude(version=version).exists()
    )


def is_embedding(space: Space) -> bool:
    return backlog.pending(space.deployment.workspace, space.deployment) > UNEMBEDDED * space.size


def _outdated(chosen: Sequence[Space]) -> Iterator[tuple[Space, Run.Kind]]:
    only = {"workspace": chosen[0].deployment.workspace_id} if len(chosen) == 1 else {}
    latest = Run.latest().filter(**only).values_list(*RUN_FIELDS, named=True)
    last_runs = {(run.workspace_id, run.kind): run for run in latest}
    topics = defaultdict(list)
    for topic in Topic.objects.filter(**only).values_list(*tagger.COUNTED_AT, named=True):
        topics[topic.workspace_id].append(topic)
    for space in chosen:
        workspace_id = space.deployment.workspace_id
        has_stale_topics = any(tagger.is_stale(topic, space) for topic in topics[workspace_id])
        for kind in Kind if space.size else []:
            if _is_outdated(kind, last_runs.get((workspace_id, kind)), space, has_stale_topics):
                yield space, kind


def _is_outdated(kind: Run.Kind, last: Any, space: Space, has_stale_topics: bool) -> bool:
    if kind == Kind.TOPICS and not has_stale_topics:
        return False
    if not last:
        return True
    if last.error == KEEPS_STOPPING and last.version_id == space.deployment.version_id:
        return False  # It would kill the process again. An admin can retry it.
    age = timezone.now() - last.created_at
    pause, change = PAUSE + PAUSE_A_RECORD * space.size, abs(space.turnover - last.turnover)
    if kind == Kind.TRENDS and change >= LEAST_RECORDS:
        pause = min(pause, TRENDS_PAUSE)
    has_rested: bool = age > pause
    if kind == Kind.TOPICS:
        # At once, or new matches would go untold meanwhile.
        return last.state == State.DONE or has_rested
    if last.version_id != space.deployment.version_id:
        return has_rested and last.state != State.CANCELLED
    tolerated = 0 if kind == Kind.TRENDS else DRIFT * last.parts
    has_changed = change > tolerated
    return has_rested and (has_changed or (last.state == State.FAILED and age > AFTER_A_FAILURE))
