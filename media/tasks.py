"""Celery tasks. Each imports its work when it runs, since those modules send these tasks."""

from functools import partial
from typing import Any

from celery import shared_task
from django.dispatch import receiver

from feedback.signals import attachment_queued
from jobs import dispatch


@shared_task
def read_attachments(workspace_id: int) -> None:
    from media import extraction

    dispatch.in_turns(read_attachments, partial(extraction.read_some, workspace_id))


@shared_task(max_retries=0)
def sweep() -> None:
    """Sends a task for each workspace with attachments to read."""
    from media import extraction

    for pk in extraction.due_workspaces():
        dispatch.enqueue(read_attachments, pk)


@receiver(attachment_queued)
def on_attachment_queued(workspace_id: int, **_: Any) -> None:
    dispatch.enqueue(read_attachments, workspace_id)
