"""Removes what deleted words leave behind in the indexes and in SQLite's log.

It rewrites the whole word index, so on a large site many deletes share one run.
"""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from feedback.models import Feedback
from feedback.signals import Removal
from jobs import dispatch, scratch
from jobs.locks import unless_busy
from search import tasks
from search.index import followers
from search.index.backends import backend

# Up to this many records, a run is so short that nobody need wait for the worker.
MAX_RECORDS_INLINE = 2_000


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
    """Scrub the indexes if words have been removed since the last run, unless one is under way."""
    unless_busy("scrubbing", _run)


def _run() -> None:
    if not _marker().exists():
        return
    requested = _marker().stat().st_mtime_ns
    scratch.tidy()
    followers.rewrite_files()
    if backend().words.purge_deleted() and _marker().stat().st_mtime_ns == requested:
        _marker().unlink()


def _run_if_quick() -> None:
    if (
        backend().words.is_quick_to_purge()
        and not Feedback.objects.all()[MAX_RECORDS_INLINE:].exists()
    ):
        run_if_needed()


def _marker() -> Path:
    return Path(settings.DATA_DIR, "scrub-needed")
