"""Removes what deleted words leave behind in the indexes and in SQLite's log.

It rewrites the whole word index, so on a large site many deletes share one run.
"""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from core.database import IS_POSTGRES
from core.sql import fetch
from feedback.models import Feedback
from feedback.signals import Removal
from jobs import dispatch, scratch
from jobs.locks import unless_busy
from search import tasks
from search.index import followers

# Up to this many records and bytes, a run is so short that nobody need wait for the worker.
AT_ONCE_UP_TO, AT_ONCE_BYTES = 2_000, 32 * 2**20
SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
# Of the word index, in one transaction. Other writers get their turn in between.
PAGES = 500


def on_text_removed(removal: Removal, **_: Any) -> None:
    transaction.on_commit(_marker().touch)
    if removal.for_good:
        transaction.on_commit(_run_if_quick, robust=True)


def on_workspace_deleted(**_: Any) -> None:
    transaction.on_commit(_marker().touch)
    transaction.on_commit(_run_if_quick, robust=True)
    dispatch.enqueue(tasks.scrub)


def on_removals_ended(**_: Any) -> None:
    dispatch.enqueue(tasks.scrub)


def run_if_needed() -> None:
    unless_busy("scrubbing", _run)


def _run() -> None:
    if not _marker().exists():
        return
    requested = _marker().stat().st_mtime_ns
    scratch.tidy()
    followers.save_again()
    if (IS_POSTGRES or _scrub_sqlite()) and _marker().stat().st_mtime_ns == requested:
        _marker().unlink()


def _run_if_quick() -> None:
    is_large = not IS_POSTGRES and fetch(SIZE)[0][0] > AT_ONCE_BYTES
    if not is_large and not Feedback.objects.all()[AT_ONCE_UP_TO:].exists():
        run_if_needed()


def _scrub_sqlite() -> bool:
    """False if a reader kept it from finishing."""
    with connection.cursor() as cursor:
        # A negative number starts a merge of everything. An idle step changes under two rows.
        pages, changes = -PAGES, 2
        while changes >= 2:
            before = connection.connection.total_changes
            cursor.execute(
                f"INSERT INTO search_terms (search_terms, rank) VALUES ('merge', {pages})"
            )
            pages, changes = PAGES, connection.connection.total_changes - before
        # Waiting for a long reader would block every writer, so it is left to the next run.
        (patience,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 100")
        try:
            busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {patience}")
    return not busy


def _marker() -> Path:
    return Path(settings.DATA_DIR, "scrub-needed")
