"""Temporary folders for copies of feedback, which are removed even if their process is killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from filelock import FileLock, Timeout

PREFIX = ".embedsite-"


@contextmanager
def folder(parent: Path | None = None) -> Iterator[Path]:
    """Makes a temporary folder in `parent` or the data folder, where a note says where it is."""
    tidy()
    note = _notes() / uuid4().hex
    path = (parent or _notes()).resolve() / f"{PREFIX}{note.name}"
    with FileLock(note.with_suffix(".lock")):
        note.write_bytes(bytes(path.parent))
        try:
            path.mkdir(mode=0o700)
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            note.unlink()
    _remove_lock(note)


def tidy() -> None:
    """Removes the folders that no living process holds."""
    for note in _notes().glob("[0-9a-f]" * 32):
        with suppress(Timeout, FileNotFoundError), FileLock(note.with_suffix(".lock"), timeout=0):
            parent = Path(os.fsdecode(note.read_bytes()))
            shutil.rmtree(parent / f"{PREFIX}{note.name}", ignore_errors=True)
            if parent.exists():  # Otherwise it may be mounted only while a backup is made.
                note.unlink()
        if not note.exists():
            _remove_lock(note)


def _remove_lock(note: Path) -> None:
    with suppress(PermissionError):  # On Windows, while another process has it open.
        note.with_suffix(".lock").unlink(missing_ok=True)


def _notes() -> Path:
    (path := Path(settings.DATA_DIR, "scratch")).mkdir(mode=0o700, exist_ok=True)
    return path
