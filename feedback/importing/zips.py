"""Imports a zip of pictures and recordings, with each file counted as a row."""

from collections.abc import Callable
from itertools import islice

from django.core.files.storage import default_storage

from core.database import writing
from feedback.attachments import attachment_files
from feedback.importing import uploads
from feedback.importing.readers.table import FileProblem
from feedback.limits import without_nul
from feedback.models import Import


def run(job: Import, on_progress: Callable[[], object]) -> None:
    if not uploads.is_kept(job):
        raise FileProblem(uploads.GONE)
    with (
        default_storage.open(job.storage_name) as file,
        attachment_files.open_zip(file) as (archive, members),
    ):
        job.advance(total=len(members), plan={"roles": [], "scope": ""})
        for member in islice(members, job.done, None):
            outcome = attachment_files.add_member(
                job.workspace, archive, member, job.restores_deleted, job
            )
            with writing(job.workspace_id):
                job.check_running()
                count_outcome(job, outcome)
            on_progress()


def count_outcome(job: Import, outcome: attachment_files.Outcome) -> None:
    counts = ["created"] if outcome.is_new else ["unchanged"]
    if outcome.error == attachment_files.DELETED_BEFORE:
        counts = ["skipped", "deleted_before"]
    elif outcome.error:
        counts, name = ["rejected"], without_nul(outcome.name)
        job.rejections.create(line=job.done + 1, column=name, reason=outcome.error, cells={})
    for each in ["done", *counts]:
        setattr(job, each, getattr(job, each) + 1)
    job.save(update_fields=["done", *counts])
