"""Stores and deletes attachments and their files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple
from uuid import uuid4
from zipfile import ZipFile, ZipInfo

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from core.database import writing
from feedback import ingest, keys
from feedback.attachments import sanitizer
from feedback.importing.readers.table import FileProblem
from feedback.limits import without_nul
from feedback.models import Attachment, Feedback, Import
from feedback.signals import attachment_queued
from workspaces.models import Workspace

FOLDER = "attachments"
# A newer file may belong to a row that has not been committed yet.
ORPHANED_AFTER = timedelta(hours=1)
MAX_PER_RECORD = 20
MAX_FILES_PER_ZIP = 2_000
MAX_UNZIPPED_BYTES = 4 * 2**30
SOURCE = "attachments"
DELETED_BEFORE = "Its record was deleted here. Only an admin can bring it back."


class Outcome(NamedTuple):
    """What became of one uploaded file."""

    name: str
    attachment: Attachment | None
    error: str = ""
    is_new: bool = False


def storage_name(key: str, thumbnail: bool = False) -> str:
    name = f"{FOLDER}/{key[:2]}/{key}"
    return f"{name}.small" if thumbnail else name


def path_of(key: str) -> Path:
    """Returns the file's real path, for the child process that reads it."""
    return Path(default_storage.path(storage_name(key)))


def read(file: IO[bytes]) -> bytes:
    """Reads the file, up to one byte over the size limit."""
    return file.read(sanitizer.MAX_BYTES + 1)


def attach(record: Feedback, name: str, content: bytes) -> Attachment:
    """Adds a picture or a recording to a record. Raises FileProblem."""
    attachment = _save_files(name, content)
    with writing(record.workspace_id):
        if record.attachments.count() >= MAX_PER_RECORD:
            _delete_files(attachment.key)
            raise FileProblem(f"A record can have {MAX_PER_RECORD} attachments.")
        # Undoing the record's import must not take this file with it.
        Feedback.objects.filter(pk=record.pk).update(imported_by=None)
        return _save_row(attachment, record)


def add_as_records(
    workspace: Workspace, name: str, file: IO[bytes], restores_deleted: bool = False
) -> Iterator[Outcome]:
    """Creates a record for the file, or for each file in a zip.

    A file that the workspace already has is left alone.
    """
    try:
        if not is_zip(file):
            yield _add_as_record(workspace, name, read(file), restores_deleted)
            return
        with open_zip(file) as (archive, members):
            yield from (add_member(workspace, archive, m, restores_deleted) for m in members)
    except FileProblem as problem:
        yield Outcome(name, None, str(problem))


def is_zip(file: IO[bytes]) -> bool:
    start = file.read(2)
    file.seek(0)
    return start == b"PK"


@contextmanager
def open_zip(file: IO[bytes]) -> Iterator[tuple[ZipFile, list[ZipInfo]]]:
    """Opens a zip within the limits, and lists its files without folders and system files."""
    try:
        archive = ZipFile(file)
    except Exception:
        raise FileProblem("The zip is damaged.") from None
    with archive:
        members = [
            m for m in archive.infolist() if not m.is_dir() and not is_system_file(m.filename)
        ]
        if (
            len(members) > MAX_FILES_PER_ZIP
            or sum(m.file_size for m in members) > MAX_UNZIPPED_BYTES
        ):
            limits = f"{MAX_FILES_PER_ZIP:,} files and {MAX_UNZIPPED_BYTES // 2**30} GiB"
            raise FileProblem(f"A zip may hold {limits}.")
        yield archive, members


def add_member(
    workspace: Workspace,
    archive: ZipFile,
    member: ZipInfo,
    restores_deleted: bool,
    job: Import | None = None,
) -> Outcome:
    """Creates a record for one file of a zip."""
    try:
        with archive.open(member) as inner:
            content = read(inner)
    except Exception:  # Each kind of compression has errors of its own.
        return Outcome(member.filename, None, "It is damaged, or has a password.")
    return _add_as_record(workspace, member.filename, content, restores_deleted, job)


def is_system_file(name: str) -> bool:
    """Tells whether it is a file that macOS or Windows leaves in a folder."""
    path = PurePosixPath(name)
    return path.name.startswith(".") or path.name in ("Thumbs.db", "desktop.ini")


def _add_as_record(
    workspace: Workspace,
    name: str,
    content: bytes,
    restores_deleted: bool,
    job: Import | None = None,
) -> Outcome:
    identity = {"source": SOURCE, "external_id": hashlib.sha256(content).hexdigest()[:32]}
    duplicates = workspace.attachments.filter(
        feedback__in=workspace.feedback.exclude(external_id="").filter(**identity)
    )
    if known := duplicates.first():
        return Outcome(name, known)
    if not restores_deleted and workspace.erasures.filter(key=keys.id_key(**identity)).exists():
        return Outcome(name, None, DELETED_BEFORE)
    try:
        attachment = _save_files(name, content)
    except FileProblem as problem:
        return Outcome(name, None, str(problem))
    with writing(workspace.pk):
        if known := duplicates.first():
            _delete_files(attachment.key)
            return Outcome(name, known)
        known_record = workspace.feedback.exclude(external_id="").filter(**identity).first()
        fields = identity | {"text": "", "submitted_at": timezone.now()}
        new = ingest.Batch(workspace, [fields], ingest.EntryPoint.PAGE, job)
        record = known_record or new.store()[0].record
        return Outcome(name, _save_row(attachment, record), is_new=True)


def _save_files(name: str, content: bytes) -> Attachment:
    """Sanitizes and stores the file and its thumbnail, and returns an unsaved attachment."""
    clean, key = sanitizer.clean(content), uuid4().hex
    try:
        default_storage.save(storage_name(key), ContentFile(clean.content))
        if clean.thumbnail:
            default_storage.save(storage_name(key, thumbnail=True), ContentFile(clean.thumbnail))
    except BaseException:
        _delete_files(key)
        raise
    label = without_nul(PurePosixPath(name).name.encode(errors="replace").decode())[-200:]
    return Attachment(name=label, key=key, content_type=clean.content_type, size=len(clean.content))


def _save_row(attachment: Attachment, record: Feedback) -> Attachment:
    attachment.workspace_id, attachment.feedback = record.workspace_id, record
    attachment.save()
    attachment_queued.send(Attachment, workspace_id=attachment.workspace_id)
    return attachment


def on_deleted(instance: Attachment, **_: Any) -> None:
    transaction.on_commit(partial(_delete_files, instance.key))


def delete_orphans() -> None:
    """Deletes the files that a crash has left with no attachment."""
    # An empty table may be that of a new database which waits for its restore.
    if not Attachment.objects.exists() or not default_storage.exists(FOLDER):
        return
    cutoff = timezone.now() - ORPHANED_AFTER
    prefixes, _ = default_storage.listdir(FOLDER)
    for prefix in prefixes:
        _, files = default_storage.listdir(f"{FOLDER}/{prefix}")
        in_use = set(
            Attachment.objects.filter(key__startswith=prefix).values_list("key", flat=True)
        )
        for file in files:
            if PurePosixPath(file).stem in in_use:
                continue
            name = f"{FOLDER}/{prefix}/{file}"
            with suppress(FileNotFoundError):  # Its attachment may have just been deleted.
                if default_storage.get_modified_time(name) < cutoff:
                    default_storage.delete(name)


def _delete_files(key: str) -> None:
    default_storage.delete(storage_name(key))
    default_storage.delete(storage_name(key, thumbnail=True))
