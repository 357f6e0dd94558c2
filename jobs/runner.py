"""What every kind of job does around its own work."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from core.database import is_passing
from jobs.locks import if_free
from jobs.models import UNFINISHED, Job, State, Stopped

logger = logging.getLogger(__name__)

J = TypeVar("J", bound=Job)
UNEXPECTED = "This stopped on an unexpected error. The server's log has the details."


def lock_name(kind: type[Job], workspace_id: int) -> str:
    """A workspace runs one job of a kind at a time."""
    return f"{kind._meta.model_name}-{workspace_id}"


def run_waiting(kind: type[J], run: Callable[[J], object]) -> None:
    """A job that is `running` while nobody holds its lock was interrupted, and is run again."""
    waiting: Any = kind._default_manager.filter(state__in=UNFINISHED).order_by("id")
    for workspace_id in dict.fromkeys(waiting.values_list("workspace", flat=True)):
        with if_free(lock_name(kind, workspace_id)) as held:
            while held and (job := waiting.filter(workspace=workspace_id).first()):
                run(job)


@contextmanager
def failing_on(job: Job, *explained: type[Exception]) -> Iterator[None]:
    """The message of an `explained` error is fit to show. A passing fault fails no job."""
    try:
        yield
    except Stopped:
        pass
    except explained as error:
        job.move(State.FAILED, [State.RUNNING], error=str(error))
    except Exception as error:
        if is_passing(error):
            raise
        if job.move(State.FAILED, [State.RUNNING], error=UNEXPECTED):
            logger.exception("%s %s failed.", type(job).__name__, job.pk)
