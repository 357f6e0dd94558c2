"""Restores a backup."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from embedsite.backups import tables
from embedsite.data_folder import DATABASE, STORED_FOLDERS
from jobs.scratch import folder as scratch_folder
from search.index import reindexing
from workspaces.models import User, Workspace

NOT_A_BACKUP = "This is not a whole backup of Embedsite."


class CannotRestore(Exception):
    pass


def restore(path: Path, on_size: Callable[[int], object], on_rows: Callable[[int], object]) -> None:
    """Restore a backup into an empty site, all or nothing. Nothing is embedded again."""
    if Workspace.objects.exists() or User.objects.exists():
        raise CannotRestore(
            "This site has data already, and a restore never overwrites any. "
            "Give it an empty EMBEDSITE_DATA_DIR, or an empty database in DATABASE_URL."
        )
    with scratch_folder() as scratch:
        try:
            _unpack(path, scratch)
            _check_version(scratch / DATABASE)
        except (BadZipFile, KeyError, sqlite3.DatabaseError) as error:
            raise CannotRestore(NOT_A_BACKUP) from error
        with tables.open_archive(scratch / DATABASE) as alias, transaction.atomic():
            on_size(tables.size(alias))
            tables.copy(alias, "default", on_rows)
            reindexing.after_restore()
            for folder in filter(Path.exists, (scratch / each for each in STORED_FOLDERS)):
                shutil.copytree(folder, settings.DATA_DIR / folder.name, dirs_exist_ok=True)


def _unpack(path: Path, scratch: Path) -> None:
    with path.open("rb") as file:
        is_database = file.read(6) == b"SQLite"
    if is_database:
        with (
            closing(sqlite3.connect(path)) as source,
            closing(sqlite3.connect(scratch / DATABASE)) as copy,
        ):
            source.backup(copy)
        return
    with ZipFile(path) as archive:
        files = [name for name in archive.namelist() if name.split("/")[0] in STORED_FOLDERS]
        archive.extractall(scratch, [*files, DATABASE])


def _check_version(database: Path) -> None:
    with closing(sqlite3.connect(database)) as archived:
        archived.execute("SELECT count(*) FROM search_embedding WHERE id = 0")
        applied = set(archived.execute("SELECT app, name FROM django_migrations"))
    if applied - set(MigrationLoader(connection).graph.nodes):
        raise CannotRestore("This backup is from a later version of Embedsite. Upgrade first.")
