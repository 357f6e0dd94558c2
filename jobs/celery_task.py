"""The base class of every task."""

import logging
from typing import Any

import celery
from celery.worker import request
from django.db import InterfaceError, OperationalError


class JobFailed(Exception):
    """Makes the task of a failed job fail too. The reason is on the job."""


def _without_message(record: logging.LogRecord) -> bool:
    """Leaves only an error's kind in Celery's log line, since its message may quote feedback."""
    if isinstance(record.args, dict) and "exc" in record.args:
        record.args = record.args | {"exc": _kind(str(record.args["exc"]))}
    return True


def _kind(error_repr: str) -> str:
    return error_repr.partition("(")[0]


logging.getLogger("celery.app.trace").addFilter(_without_message)


class Request(request.Request):
    def send_event(self, type: str, **fields: Any) -> None:
        """Tells monitors the kind of an error, and not its message."""
        if "exception" in fields:
            fields |= {"exception": _kind(fields["exception"]), "traceback": ""}
        super().send_event(type, **fields)


class Task(celery.Task):  # type: ignore[type-arg]
    """Retries while the database is away. After the last retry, a sweep finds the work again."""

    Request = "jobs.celery_task:Request"
    autoretry_for = (OperationalError, InterfaceError)
    retry_backoff = True
    max_retries = 3
    throws = (JobFailed,)
