"""The base class of every task."""

from typing import Any

import celery
from celery.app import trace
from celery.worker import request
from django.db import InterfaceError, OperationalError

# An error's message may quote feedback. The log's formatter adds its kind and its traceback.
trace.LOG_FAILURE = trace.LOG_INTERNAL_ERROR = "Task %(name)s%(args)s failed."
trace.LOG_RETRY = "Task %(name)s[%(id)s] will be tried again."
trace.LOG_REJECTED = "Task %(name)s[%(id)s] could not be sent again."


class Request(request.Request):
    def send_event(self, type: str, **fields: Any) -> None:
        """Tells monitors the kind of an error, and not its message."""
        if "exception" in fields:
            fields |= {"exception": fields["exception"].partition("(")[0], "traceback": ""}
        super().send_event(type, **fields)


class Task(celery.Task):  # type: ignore[type-arg]
    """Retries while the database is away. After the last retry, a sweep finds the work again."""

    Request = "jobs.celery_task:Request"
    autoretry_for = (OperationalError, InterfaceError)
    retry_backoff = True
    max_retries = 3
