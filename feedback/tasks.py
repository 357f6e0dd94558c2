"""Celery tasks. Each imports its work when it runs, since those modules send these tasks."""

from functools import partial

from celery import shared_task

from feedback.models import Cleanup, Import
from jobs import dispatch, runner, scratch
from jobs.locks import unless_busy
from workspaces.models import Workspace


@runner.runs(Import)
@shared_task
def run_import(import_id: int) -> None:
    from feedback.importing import importer

    runner.run_if_due(Import, import_id, importer.run)


@runner.runs(Cleanup)
@shared_task
def run_cleanup(cleanup_id: int) -> None:
    from feedback.privacy import cleanup

    runner.run_if_due(Cleanup, cleanup_id, cleanup.run)


@shared_task
def erase_expired(workspace_id: int) -> None:
    from feedback import erasure

    unless_busy(f"erasing-expired-{workspace_id}", lambda: erasure.erase_expired(workspace_id))


@shared_task
def apply_retention() -> None:
    """Sends `erase_expired` for each workspace that limits how long it keeps feedback."""
    for pk in Workspace.objects.exclude(keep_days=None).values_list("id", flat=True):
        dispatch.enqueue(erase_expired, pk)


@shared_task
def tidy_uploads() -> None:
    from feedback.attachments import attachment_files
    from feedback.importing import uploads

    uploads.delete_expired()
    attachment_files.delete_orphans()
    scratch.tidy()


@shared_task
def save_extracts() -> None:
    from feedback.extracts import saving

    dispatch.in_turns(save_extracts, partial(unless_busy, "saving-extracts", saving.save_some))


@shared_task
def tidy_extracts() -> None:
    from feedback.extracts import saving

    saving.tidy()
