"""Keeps a workspace's insights up to date. One process at a time works on a workspace."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from feedback.tasks import save_extracts
from insights import arrivals, runs, schedule, suggester, tasks
from insights.models import Run
from insights.themes import discovery
from insights.topics import tagger
from insights.trends import detector
from jobs import dispatch, runner
from jobs.locks import unless_busy
from jobs.models import UNFINISHED, State
from search.encoders.spec import ModelError
from search.index.spaces import Space
from search.registry import deployments
from workspaces.models import Workspace

Kind = Run.Kind


def _look_at_trends(job: Run, space: Space) -> None:
    """Places the arrivals first. The run is of every vector in `space`, and is not repeated."""
    has_more = True
    while has_more:
        has_more = arrivals.are_waiting(job.workspace)
        has_more &= arrivals.process_batch(space.deployment)
    detector.run(job, space)


WORK: dict[str, Callable[[Run, Space], None]] = {
    Kind.THEMES: discovery.run,
    Kind.TOPICS: tagger.run,
    Kind.CATEGORIES: suggester.run,
    Kind.TRENDS: _look_at_trends,
}
RUNS_KEPT = 20


def update(workspace_id: int) -> bool:
    """Asks for an analysis if one is due, or else places a batch of arrivals. True if it placed."""
    workspace = Workspace.objects.filter(pk=workspace_id).first()
    if not workspace or not (deployment := deployments.active(workspace)):
        return False
    space = Space(deployment)
    job = workspace.runs.unfinished().order_by("id").first()
    if not job and (due := schedule.due_kinds(space)):
        job, *_ = [runs.request(workspace, kind) for kind in due]
    if job and not _waits_for_embedding(job, space):
        return False
    lock = runner.lock_name(Run, workspace_id)
    try:
        return unless_busy(lock, partial(arrivals.process_batch, deployment))
    except ModelError:
        return False


def run_if_ready(job: Run) -> None:
    """Runs an analysis, unless it has to wait for vectors. The caller holds its lock.

    It fails at once in a workspace with no feedback.
    """
    if not (deployment := deployments.active(job.workspace)):
        if not job.workspace.feedback.exists():
            job.move(State.FAILED, UNFINISHED, error="There is no feedback yet.", lacks_data=True)
        return
    space = Space(deployment)
    if _waits_for_embedding(job, space):
        return
    run(job, space)
    # Arrivals come between runs, so that neither can keep the other waiting for good.
    with suppress(ModelError):
        arrivals.process_batch(deployment)
    dispatch.enqueue(tasks.update_insights, job.workspace_id)
    dispatch.enqueue(save_extracts)  # A run changes most blocks, which pages are about to read.


def run(job: Run, space: Space) -> None:
    runner.attempt(job, partial(_analyse, job, space), ModelError)
    earlier = job.workspace.runs.filter(kind=job.kind, pk__lt=job.pk).order_by("-id")
    if job.state == State.DONE:
        earlier.update(learned=b"")
    else:  # The last one that is done is still in use.
        earlier = earlier.exclude(state=State.DONE)
    earlier.filter(pk__in=list(earlier.values_list("id", flat=True)[RUNS_KEPT:])).delete()


def _analyse(job: Run, space: Space) -> None:
    version = space.deployment.version
    job.advance(
        done=0, version=version, parts=space.size, turnover=space.turnover, lacks_data=False
    )
    try:
        WORK[job.kind](job, space)
    except runs.NotEnoughData as reason:
        job.move(State.FAILED, [State.RUNNING], error=str(reason), lacks_data=True)


def _waits_for_embedding(job: Run, space: Space) -> bool:
    """Whether themes must wait: asked for just after an import, they are of the whole file."""
    return job.kind == Kind.THEMES and schedule.is_embedding(space) and not space.deployment.error
