"""Removes what deleted records leave behind in the indexes and in SQLite's log.

It rewrites the whole word index, so many deletes share one run.
"""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from search.index.sqlite import following
from workspaces.database import IS_POSTGRES


def on_erased(**_: Any) -> None:
    if not IS_POSTGRES:
        transaction.on_commit(_marker().touch)


def run_if_needed() -> None:
    if not _marker().exists():
        return
    requested = _marker().stat().st_mtime_ns
    following.save_again()
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO search_words (search_words) VALUES ('optimize')")
        # Waiting for a long reader would block every writer, so it is left to the next run.
        (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 500")
        try:
            busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {patience}")
    if not busy and _marker().stat().st_mtime_ns == requested:
        _marker().unlink()


def _marker() -> Path:
    return Path(settings.DATA_DIR, "scrub-needed")
