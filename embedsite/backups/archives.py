import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZipFile

from django.conf import settings
from django.db import connection, connections, transaction

from core.database import IS_POSTGRES
from embedsite.backups import tables
from embedsite.data_folder import DATABASE, STORED_FOLDERS
from jobs import scratch
from search.index import words


def write(path: Path, on_rows: Callable[[int], object]) -> None:
    """Of one moment, while the site goes on. `path` only ever holds a whole backup."""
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
    if not IS_POSTGRES:
        connection.ensure_connection()
        with closing(sqlite3.connect(path)) as copy, connection.wrap_database_errors:
            connection.connection.backup(copy)
            # The word index keeps a deleted record's words until it is merged.
            copy.execute("PRAGMA secure_delete = ON")
            with copy:
                copy.execute("INSERT INTO search_terms (search_terms) VALUES ('optimize')")
        return
    with tables.opened(path) as alias, transaction.atomic(alias), transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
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
