"""Where uploads and attachments are kept."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    """Saves a file to disk in full or not at all, so that a row can safely refer to it.

    `settings.STORAGES` gives it its folder and its private modes.
    """

    def _save(self, name: str, content: "File[Any]") -> str:
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            self._sync(name)
        except BaseException:
            self.delete(name)
            raise
        return name

    def _sync(self, name: str) -> None:
        """Flushes the file to disk, along with the folder entries that lead to it."""
        with Path(self.path(name)).open("r+b") as file:
            os.fsync(file.fileno())
        for folder in PurePosixPath(name).parents:
            with suppress(OSError):  # Windows and some network drives cannot sync a folder.
                descriptor = os.open(self.path(str(folder)), os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
