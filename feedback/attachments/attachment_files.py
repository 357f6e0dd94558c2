import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple
from uuid import uuid4
from zipfile import ZipFile, ZipInfo

from django.conf import settings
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

MOST_A_RECORD = 20
MOST_IN_A_ZIP = 2_000
MOST_UNZIPPED = 4 * 2**30
SOURCE = "attachments"
DELETED_BEFORE = "Its record was deleted here. Only an admin can bring it back."


class Outcome(NamedTuple):
    name: str
    attachment: Attachment | None
    error: str = ""
    is_new: bool = False


def path_of(key: str, thumbnail: bool = False) -> Path:
    return Path(settings.DATA_DIR, "attachments", key[:2], key + ".small" * thumbnail)


def read(file: IO[bytes]) -> bytes:
    """Just enough to tell if it is too large."""
    return file.read(sanitizer.MOST_BYTES + 1)


def attach(record: Feedback, name: str, content: bytes) -> Attachment:
    attachment = _written(name, content)
    with writing(record.workspace_id):
        if record.attachments.count() >= MOST_A_RECORD:
            _unlink(attachment.key)
            raise FileProblem(f"A record can have {MOST_A_RECORD} attachments.")
        # Undoing the record's import must not take this file with it.
        Feedback.objects.filter(pk=record.pk).update(imported_by=None)
        return _saved(attachment, record)


def add_alone(
    workspace: Workspace, name: str, file: IO[bytes], restores_deleted: bool = False
) -> Iterator[Outcome]:
    """A record for the file, or for each file in a zip. One that is here already is left alone."""
    try:
        if not is_zip(file):
            yield _alone(workspace, name, read(file), restores_deleted)
            return
        with opened_zip(file) as (archive, members):
            yield from (add_member(workspace, archive, m, restores_deleted) for m in members)
    except FileProblem as problem:
        yield Outcome(name, None, str(problem))


def is_zip(file: IO[bytes]) -> bool:
    start = file.read(2)
    file.seek(0)
    return start == b"PK"


@contextmanager
def opened_zip(file: IO[bytes]) -> Iterator[tuple[ZipFile, list[ZipInfo]]]:
    try:
        archive = ZipFile(file)
    except Exception:
        raise FileProblem("The zip is damaged.") from None
    with archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not is_litter(m.filename)]
        if len(members) > MOST_IN_A_ZIP or sum(m.file_size for m in members) > MOST_UNZIPPED:
            limits = f"{MOST_IN_A_ZIP:,} files and {MOST_UNZIPPED // 2**30} GiB"
            raise FileProblem(f"A zip may hold {limits}.")
        yield archive, members


def add_member(
    workspace: Workspace,
    archive: ZipFile,
    member: ZipInfo,
    restores_deleted: bool,
    job: Import | None = None,
) -> Outcome:
    try:
        with archive.open(member) as inner:
            content = read(inner)
    except Exception:  # Each kind of compression has errors of its own.
        return Outcome(member.filename, None, "It is damaged, or has a password.")
    return _alone(workspace, member.filename, content, restores_deleted, job)


def is_litter(name: str) -> bool:
    """What macOS and Windows leave in a folder."""
    path = PurePosixPath(name)
    return path.name.startswith(".") or path.name in ("Thumbs.db", "desktop.ini")


def _alone(
    workspace: Workspace,
    name: str,
    content: bytes,
    restores_deleted: bool,
    job: Import | None = None,
) -> Outcome:
    identity = {"source": SOURCE, "external_id": hashlib.sha256(content).hexdigest()[:32]}
    twins = workspace.attachments.filter(
        feedback__in=workspace.feedback.exclude(external_id="").filter(**identity)
    )
    if known := twins.first():
        return Outcome(name, known)
    if not restores_deleted and workspace.erasures.filter(key=keys.of_id(**identity)).exists():
        return Outcome(name, None, DELETED_BEFORE)
    try:
        attachment = _written(name, content)
    except FileProblem as problem:
        return Outcome(name, None, str(problem))
    with writing(workspace.pk):
        if known := twins.first():
            _unlink(attachment.key)
            return Outcome(name, known)
        known_record = workspace.feedback.exclude(external_id="").filter(**identity).first()
        fields = identity | {"text": "", "submitted_at": timezone.now()}
        new = ingest.Batch(workspace, [fields], ingest.Door.PAGE, job)
        record = known_record or new.store()[0].record
        return Outcome(name, _saved(attachment, record), is_new=True)


def _written(name: str, content: bytes) -> Attachment:
    clean, key = sanitizer.clean(content), uuid4().hex
    path_of(key).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for thumbnail, data in [(False, clean.content), (True, clean.thumbnail)]:
        if data or not thumbnail:
            with path_of(key, thumbnail).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
    label = without_nul(PurePosixPath(name).name.encode(errors="replace").decode())[-200:]
    return Attachment(name=label, key=key, content_type=clean.content_type, size=len(clean.content))


def _saved(attachment: Attachment, record: Feedback) -> Attachment:
    attachment.workspace_id, attachment.feedback = record.workspace_id, record
    attachment.save()
    attachment_queued.send(Attachment, workspace_id=attachment.workspace_id)
    return attachment


def on_deleted(instance: Attachment, **_: Any) -> None:
    transaction.on_commit(partial(_unlink, instance.key))


def tidy() -> None:
    """The files that a crash has left with no attachment."""
    if not Attachment.objects.exists():  # It may be a new database that waits for its restore.
        return
    for folder in Path(settings.DATA_DIR, "attachments").glob("*"):
        found = {
            file.stem for file in folder.iterdir() if file.stat().st_mtime < time.time() - 3600
        }
        for key in found - set(
            Attachment.objects.filter(key__startswith=folder.name).values_list("key", flat=True)
        ):
            _unlink(key)


def _unlink(key: str) -> None:
    for thumbnail in [False, True]:
        path_of(key, thumbnail).unlink(missing_ok=True)
