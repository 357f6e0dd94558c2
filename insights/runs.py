"""Asks for analysis, and finds the last that was done."""

from core.database import writing
from insights.models import Run
from jobs import runner
from jobs.models import State
from workspaces.models import Workspace


class NotEnoughData(Exception):
    """There is too little data to analyse. The message says what is needed."""


def request(workspace: Workspace, kind: Run.Kind) -> Run:
    """Queues an analysis, unless one of that kind has yet to begin."""
    with writing(workspace.pk):
        waiting = workspace.runs.filter(kind=kind, state=State.QUEUED).first()
        return waiting or runner.submit(Run(workspace=workspace, kind=kind))


def last(workspace: Workspace, kind: Run.Kind, **only: object) -> Run | None:
    return workspace.runs.filter(kind=kind, **only).defer("learned").order_by("id").last()


def last_done(workspace: Workspace, kind: Run.Kind) -> Run | None:
    return last(workspace, kind, state=State.DONE)
