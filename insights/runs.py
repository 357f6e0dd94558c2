"""Asks for analysis, and finds the last that was done."""

from core.database import writing
from insights.models import Run
from jobs import worker
from jobs.models import State
from workspaces.models import Workspace

TASK = "insights.tasks.analyse"


class TooLittle(Exception):
    """The message says what is needed."""


def request(workspace: Workspace, kind: Run.Kind) -> Run:
    """One that has not begun yet will do for this request too."""
    with writing(workspace.pk):
        waiting = workspace.runs.filter(kind=kind, state=State.QUEUED).first()
        worker.wake(TASK)
        return waiting or workspace.runs.create(kind=kind, state=State.QUEUED)


def last(workspace: Workspace, kind: Run.Kind, **only: object) -> Run | None:
    return workspace.runs.filter(kind=kind, **only).defer("learned").order_by("id").last()


def last_done(workspace: Workspace, kind: Run.Kind) -> Run | None:
    return last(workspace, kind, state=State.DONE)
