"""Writes a backup."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.db import DatabaseError, connections, transaction

from core.database import dialect
from embedsite.backups import tables
from embedsite.data_folder import DATABASE, STORED_FOLDERS
from jobs import scratch
from search.index import words


def write(path: Path, on_rows: Callable[[int], object]) -> None:
    """Write a backup of one moment, while the site goes on.

    `path` only ever holds a whole backup.
    """
    with scratch.folder(path.parent) as folder:
        database, draft = folder / DATABASE, folder / "draft"
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", strict_timestamps=False) as archive:
            # Both before and after, for the files that go and come while the rows are read.
            _add_files(archive)
            _save_database(database, on_rows)
            archive.write(database, DATABASE)
            _add_files(archive)
        draft.replace(path)


def _save_database(path: Path, on_rows: Callable[[int], object]) -> None:
    dialect().back_up(path, partial(_copy_rows, path, on_rows))
    with closing(sqlite3.connect(path)) as copy, _as_django_errors():
        # The word index keeps a deleted record's words until it is merged.
        copy.execute("PRAGMA secure_delete = ON")
        with copy:
            copy.execute("INSERT INTO search_terms (search_terms) VALUES ('optimize')")


@contextmanager
def _as_django_errors() -> Iterator[None]:
    """Raise a failure of sqlite3, such as a full disk, as the error that commands report."""
    try:
        yield
    except sqlite3.Error as error:
        raise DatabaseError(*error.args) from error


def _copy_rows(path: Path, on_rows: Callable[[int], object]) -> None:
    with tables.open_archive(path) as alias, transaction.atomic(alias):
        tables.copy("default", alias, on_rows)
        words.fill(connections[alias])


def _add_files(archive: ZipFile) -> None:
    added = set(archive.namelist())
    for folder in STORED_FOLDERS:
        for file in Path(settings.DATA_DIR, folder).rglob("*"):
            name = file.relative_to(settings.DATA_DIR).as_posix()
            if name not in added and file.is_file():
                with suppress(FileNotFoundError):
                    archive.write(file, name)
