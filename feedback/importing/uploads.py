"""A file waits in the data folder only until it is imported: it may hold personal columns."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from feedback.importing.plan import Choices
from feedback.importing.readers import formats
from feedback.importing.readers.table import FILE_BYTES, FileProblem, Table
from feedback.models import Import
from jobs.models import State
from workspaces.models import Workspace

KEPT_FOR = timedelta(days=1)
TOO_LARGE = f"The file is over {FILE_BYTES // 2**30} GiB. Split it into smaller ones."
GONE = (
    "The uploaded file is no longer kept: it was a day old, or may have held words that have "
    "been deleted since. Upload it again."
)


def receive(
    workspace: Workspace, name: str, chunks: Iterable[bytes], choices: Choices, **flags: bool
) -> Import:
    """A draft import, which nothing runs until it is started."""
    job = Import(workspace=workspace, upload=uuid4().hex, choices=asdict(choices), **flags)
    job.name = name.encode(errors="replace").decode()[-200:]
    _folder(job).mkdir(mode=0o700, parents=True)
    try:
        with path(job).open("wb") as file:
            for chunk in chunks:
                if file.write(chunk) and file.tell() > FILE_BYTES:
                    raise FileProblem(TOO_LARGE)
            file.flush()
            os.fsync(file.fileno())
        job.save()
    except BaseException:
        discard(job)
        raise
    return job


def table(job: Import) -> Table:
    if not is_kept(job):
        raise FileProblem(GONE)
    choices = Choices(**job.choices)
    return formats.open_table(path(job), job.name, choices.encoding, choices.sheet)


def is_kept(job: Import) -> bool:
    return path(job).exists()


def path(job: Import) -> Path:
    return _folder(job) / "file"


def discard(job: Import) -> None:
    shutil.rmtree(_folder(job), ignore_errors=True)


def on_deleted(instance: Import, **_: Any) -> None:
    transaction.on_commit(partial(discard, instance))


def tidy() -> None:
    """Drafts and failures are kept for a day, so that they can be corrected."""
    cutoff = timezone.now() - KEPT_FOR
    Import.objects.filter(state=State.DRAFT, created_at__lt=cutoff).delete()
    needed = set(Import.objects.unfinished().values_list("upload", flat=True))
    for folder in Path(settings.DATA_DIR, "uploads").glob("*"):
        if folder.name not in needed and folder.stat().st_mtime < cutoff.timestamp():
            shutil.rmtree(folder, ignore_errors=True)


def _folder(job: Import) -> Path:
    return Path(settings.DATA_DIR, "uploads", job.upload)
