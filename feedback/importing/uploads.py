"""Keeps an uploaded file until it is imported, and no longer: it may hold personal columns."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from feedback.importing.plan import Choices
from feedback.importing.readers import formats
from feedback.importing.readers.table import FILE_BYTES, FileProblem, Table
from feedback.models import Import
from jobs.models import State
from workspaces.models import Workspace

FOLDER = Import.FOLDER
KEPT_FOR = timedelta(days=1)
TOO_LARGE = f"The file is over {FILE_BYTES // 2**30} GiB. Split it into smaller ones."
GONE = (
    "The uploaded file is no longer kept: it was a day old, or may have held words that have "
    "been deleted since. Upload it again."
)


class LimitedStream(File):  # type: ignore[type-arg]
    """Passes chunks on to the storage, and raises FileProblem once they exceed the size limit."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        super().__init__(None)
        self._chunks = chunks

    def chunks(self, chunk_size: int | None = None) -> Iterator[bytes]:
        size = 0
        for chunk in self._chunks:
            size += len(chunk)
            if size > FILE_BYTES:
                raise FileProblem(TOO_LARGE)
            yield chunk


def receive(
    workspace: Workspace, name: str, chunks: Iterable[bytes], choices: Choices, **flags: bool
) -> Import:
    """Stores a file, and returns a draft import, which nothing runs until it is started."""
    job = Import(workspace=workspace, upload=uuid4().hex, choices=asdict(choices), **flags)
    job.name = name.encode(errors="replace").decode()[-200:]
    try:
        default_storage.save(job.storage_name, LimitedStream(chunks))
        job.save()
    except BaseException:
        discard(job)
        raise
    return job


def receive_file(workspace: Workspace, source: Path, choices: Choices, **flags: bool) -> Import:
    """Copies a local file into the storage, and returns its draft import."""
    if source.stat().st_size > FILE_BYTES:
        raise FileProblem(TOO_LARGE)
    with source.open("rb") as file:
        return receive(
            workspace, source.name, iter(partial(file.read, 2**20), b""), choices, **flags
        )


def table(job: Import) -> Table:
    """Opens the upload with the chosen encoding and sheet. Raises FileProblem."""
    if not is_kept(job):
        raise FileProblem(GONE)
    choices = Choices(**job.choices)
    return formats.open_table(path(job), job.name, choices.encoding, choices.sheet)


def is_kept(job: Import) -> bool:
    return default_storage.exists(job.storage_name)


def path(job: Import) -> Path:
    """Returns the file's real path, for the parsers."""
    return Path(default_storage.path(job.storage_name))


def discard(job: Import) -> None:
    _delete_folder(f"{FOLDER}/{job.upload}")


def on_deleted(instance: Import, **_: Any) -> None:
    transaction.on_commit(partial(discard, instance))


def delete_expired() -> None:
    """Deletes old drafts, and the files that no import needs.

    Drafts and failures are kept for a day, so that they can be corrected.
    """
    cutoff = timezone.now() - KEPT_FOR
    Import.objects.filter(state=State.DRAFT, created_at__lt=cutoff).delete()
    needed = set(Import.objects.unfinished().values_list("upload", flat=True))
    if not default_storage.exists(FOLDER):
        return
    uploads, _ = default_storage.listdir(FOLDER)
    for upload in set(uploads) - needed:
        folder = f"{FOLDER}/{upload}"
        with suppress(FileNotFoundError):  # Its import may have just finished.
            if default_storage.get_modified_time(folder) < cutoff:
                _delete_folder(folder)


def _delete_folder(folder: str) -> None:
    """Deletes an upload and any sheets converted from it. A failure is left to a chore."""
    with suppress(OSError):
        _, files = default_storage.listdir(folder)
        for file in files:
            default_storage.delete(f"{folder}/{file}")
        default_storage.delete(folder)
