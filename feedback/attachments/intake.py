"""Takes an uploaded picture, recording or zip. Only a little of the work is done in its request."""

import time
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from core.database import writing
from feedback.attachments import attachment_files
from feedback.importing import importer, uploads, zips
from feedback.importing.plan import Choices
from feedback.importing.readers.table import FileProblem
from feedback.models import Import
from workspaces.models import Workspace

MAX_FILES = 100
MAX_BYTES = 32 * 2**20
# A picture of a few kilobytes can take seconds to decode.
MAX_SECONDS = 5


def add(
    workspace: Workspace, file: "UploadedFile[Any]", restores_deleted: bool
) -> tuple[list[attachment_files.Outcome], Import | None]:
    """Adds an upload, and returns each file's outcome so far.

    For a large or slow zip, it also returns the import that does the rest.
    """
    outcomes, deadline = [], time.monotonic() + MAX_SECONDS
    is_zip = attachment_files.is_zip(file)
    if not (is_zip and _is_large(file)):
        file.seek(0)
        for outcome in attachment_files.add_as_records(
            workspace, file.name or "", file, restores_deleted
        ):
            outcomes.append(outcome)
            if is_zip and time.monotonic() > deadline:
                break
        else:
            return outcomes, None
    flags = {"is_zip": True, "restores_deleted": restores_deleted}
    job = uploads.receive(workspace, file.name or "", file.chunks(), Choices(), **flags)
    for outcome in outcomes:
        zips.count_outcome(job, outcome)
    early = [each.attachment.feedback_id for each in outcomes if each.attachment and each.is_new]
    with writing(workspace.pk):
        workspace.feedback.filter(pk__in=early).update(imported_by=job)
    importer.start(job)
    return outcomes, job


def _is_large(file: "UploadedFile[Any]") -> bool:
    try:
        with attachment_files.open_zip(file) as (_, members):
            return len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_BYTES
    except FileProblem:
        return False  # It will be refused at once.
