"""Removes what deleted records leave behind in the indexes and in SQLite's log.

It rewrites the whole word index, so many deletes share one run.
"""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from search.index import following
from workspaces.database import IS_POSTGRES


def on_erased(**_: Any) -> None:
    transaction.on_commit(_marker().touch)


def run_if_needed() -> None:
    if not _marker().exists():
        return
    requested = _marker().stat().st_mtime_ns
    following.save_again()
    if (IS_POSTGRES or _scrub_sqlite()) and _marker().stat().st_mtime_ns == requested:
        _marker().unlink()


def _scrub_sqlite() -> bool:
    """False if a reader kept it from finishing."""
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO search_terms (search_terms) VALUES ('optimize')")
        # Waiting for a long reader would block every writer, so it is left to the next run.
        (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 500")
        try:
            busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {patience}")
    return not busy


def _marker() -> Path:
    return Path(settings.DATA_DIR, "scrub-needed")
