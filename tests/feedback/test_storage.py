import os
import stat
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from feedback.attachments import attachment_files
from feedback.importing import uploads
from feedback.importing.plan import Choices
from feedback.importing.readers.table import FileProblem
from feedback.models import Import
from tests.helpers import add

RECORDING = b"OggS and the rest"


@pytest.fixture(autouse=True)
def root(settings, tmp_path):
    default = settings.STORAGES["default"]
    moved = default | {"OPTIONS": default["OPTIONS"] | {"location": tmp_path}}
    settings.STORAGES = settings.STORAGES | {"default": moved}
    return tmp_path


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_an_upload_is_private_and_on_disk_before_its_row_is_saved(workspace, root, monkeypatch):
    synced = {}
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.update({os.fstat(fd).st_ino: Import.objects.exists()})
    )
    job = uploads.receive(workspace, "a.csv", [b"text\n", b"Late"], Choices())
    file = root / "uploads" / job.upload / "file"
    assert file.read_bytes() == b"text\nLate"
    assert synced == {path.stat().st_ino: False for path in [file, *file.parents[:3]]}
    modes = [stat.S_IMODE(path.stat().st_mode) for path in [file, *file.parents[:2]]]
    assert modes == [0o600, 0o700, 0o700]


def test_an_upload_over_the_limit_leaves_nothing(workspace, root, monkeypatch):
    monkeypatch.setattr(uploads, "FILE_BYTES", 6)
    with pytest.raises(FileProblem, match="Split it"):
        uploads.receive(workspace, "a.csv", [b"text\n", b"Late"], Choices())
    assert not list((root / "uploads").iterdir())
    assert not Import.objects.exists()


def test_a_file_that_cannot_be_flushed_is_not_kept(root, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        default_storage.save("attachments/ab/abc", ContentFile(RECORDING))
    assert not files_in(root)


def test_only_old_files_with_no_attachment_are_cleared(encoder, workspace, root, monkeypatch):
    add(workspace, "Late")
    key = attachment_files.attach(workspace.feedback.get(), "a.ogg", RECORDING).key
    kept = f"attachments/{key[:2]}/{key}"
    orphan = default_storage.save("attachments/ab/abc.small", ContentFile(b"x"))
    attachment_files.delete_orphans()
    assert files_in(root) == {kept, orphan}
    monkeypatch.setattr(attachment_files, "ORPHANED_AFTER", timedelta(seconds=-5))
    attachment_files.delete_orphans()
    assert files_in(root) == {kept}
