"""Keeps each workspace's insights up to date. One process at a time works on a workspace."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from insights import arrivals, runs, suggester
from insights.models import Run
from insights.themes import discovery
from insights.topics import tagger
from insights.trends import detector
from jobs.locks import if_free
from jobs.models import State
from jobs.runner import failing_on, lock_name
from search.embed import backlog
from search.encoders.spec import ModelError
from search.index import spaces
from search.index.spaces import Space
from search.registry import deployments
from workspaces.models import Workspace

Kind = Run.Kind
WORK: dict[str, Callable[[Run, Space], None]] = {
    Kind.THEMES: discovery.run,
    Kind.TOPICS: tagger.run,
    Kind.CATEGORIES: suggester.run,
    Kind.TRENDS: detector.run,
}
# Themes and suggestions are learned again once this share of the workspace has changed.
DRIFT = 0.25
# A run that nobody asked for follows the last of its kind no sooner than this.
PAUSE = timedelta(seconds=30)
PAUSE_A_RECORD = timedelta(milliseconds=1)
AFTER_A_FAILURE = timedelta(hours=1)
RUNS_KEPT = 20


def one_round() -> bool:
    worked = False
    for workspace in Workspace.objects.all():
        with if_free(lock_name(Run, workspace.pk)) as held, suppress(ModelError):
            worked |= held and step(workspace)
    return worked


def step(workspace: Workspace) -> bool:
    job = workspace.runs.unfinished().order_by("id").first()
    if not (deployment := deployments.active(workspace)):
        if job and not workspace.feedback.exists():
            job.move(State.FAILED, [job.state], error="There is no feedback yet.")
        return False
    space = spaces.Space(deployment)
    if not job and (kind := _due(workspace, space)):
        job = runs.request(workspace, kind)
    # Arrivals come between runs, so that neither can keep the other waiting for good.
    if job and not _waits_for_embedding(job, space):
        run(job, space)
        arrivals.take_some(deployment)
        return True
    return arrivals.take_some(deployment)


def run(job: Run, space: Space) -> None:
    began = {"version": space.deployment.version, "parts": space.size, "turnover": space.turnover}
    with failing_on(job, runs.TooLittle, ModelError):
        job.move(State.RUNNING, [State.QUEUED])
        job.advance(done=0, **began)
        WORK[job.kind](job, space)
        job.move(State.DONE, [State.RUNNING], done=F("total"))
        earlier = job.workspace.runs.filter(kind=job.kind, pk__lt=job.pk).order_by("-id")
        earlier.update(learned=b"")
        earlier.filter(pk__in=list(earlier.values_list("id", flat=True)[RUNS_KEPT:])).delete()


def _waits_for_embedding(job: Run, space: Space) -> bool:
    """Asked for just after an import, themes should be those of the whole file."""
    pending = backlog.pending(job.workspace, space.deployment)
    return job.kind == Kind.THEMES and pending > 0.02 * space.size and not space.deployment.error


def _due(workspace: Workspace, space: Space) -> Run.Kind | None:
    is_settled = backlog.pending(workspace, space.deployment) <= 0.02 * space.size
    if not space.size or not is_settled or workspace.imports.unfinished().exists():
        return None
    is_stale = tagger.stale(space).exists()
    for kind in Kind:
        last = runs.last(workspace, kind)
        age = timezone.now() - last.created_at if last else timedelta.max
        if not last or last.version_id != space.deployment.version_id:
            has_changed = not last or last.state != State.CANCELLED
        else:
            changes = abs(space.turnover - last.turnover)
            has_changed = changes > (0 if kind == Kind.TRENDS else DRIFT * last.parts)
            has_changed |= last.state == State.FAILED and age > AFTER_A_FAILURE
        if kind == Kind.TOPICS:
            if (has_changed := is_stale) and last and last.state == State.DONE:
                return kind  # At once, or new matches would go untold meanwhile.
        elif kind == Kind.TRENDS and arrivals.are_waiting(workspace):
            continue
        if has_changed and age > PAUSE + PAUSE_A_RECORD * space.size:
            return kind
    return None
