"""The word index on FTS5. Terms hold no spaces or quotes, so they need no escaping."""

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.expressions import RawSQL

from core import ids
from core.arrays import Ids
from core.sql import fetch
from search.index.sqlite.schema import WORKSPACE_SHIFT

QUICK_TO_PURGE_BYTES = 32 * 2**20
# Other writers get their turn between the steps of a merge.
PAGES_PER_MERGE = 500

_MATCHING = f"""SELECT rowid & {(1 << WORKSPACE_SHIFT) - 1} AS id
    FROM search_terms WHERE search_terms MATCH %s"""
_WITHIN = f"{_MATCHING} AND rowid BETWEEN %s AND %s"


def store(target: BaseDatabaseWrapper, rows: list[tuple[int, int, list[str]]]) -> None:
    values = [
        ((workspace_id << WORKSPACE_SHIFT) + pk, " ".join(terms))
        for pk, workspace_id, terms in rows
    ]
    with target.cursor() as cursor:
        # One statement, because FTS5 writes its index after each.
        cursor.execute(
            f"""INSERT OR REPLACE INTO search_terms (rowid, terms)
            VALUES {", ".join(["(%s, %s)"] * len(values))}""",
            [value for row in values for value in row],
        )


def containing(workspace_id: int, phrases: list[list[str]]) -> Ids:
    return ids.from_sql(_WITHIN, [" OR ".join(map(_quoted, phrases)), *_rowid_range(workspace_id)])


def is_held(workspace_id: int, phrase: list[str]) -> bool:
    return bool(fetch(f"{_WITHIN} LIMIT 1", [_quoted(phrase), *_rowid_range(workspace_id)]))


def containing_all(phrases: list[list[str]]) -> RawSQL:
    return RawSQL(_MATCHING, [" AND ".join(map(_quoted, phrases))])


def purge_deleted() -> bool:
    """Merge the index and empty the write-ahead log. Return False if a reader prevented that."""
    with connection.cursor() as cursor:
        # A negative number starts a merge of everything. An idle step changes under two rows.
        pages, changes = -PAGES_PER_MERGE, 2
        while changes >= 2:
            before = connection.connection.total_changes
            cursor.execute(
                f"INSERT INTO search_terms (search_terms, rank) VALUES ('merge', {pages})"
            )
            pages, changes = PAGES_PER_MERGE, connection.connection.total_changes - before
        # Waiting for a long reader would block every writer, so it is left to the next run.
        (timeout,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 100")
        try:
            busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {timeout}")
    return not busy


def is_quick_to_purge() -> bool:
    [(size,)] = fetch("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return bool(size <= QUICK_TO_PURGE_BYTES)


def _rowid_range(workspace_id: int) -> tuple[int, int]:
    return workspace_id << WORKSPACE_SHIFT, ((workspace_id + 1) << WORKSPACE_SHIFT) - 1


def _quoted(phrase: list[str]) -> str:
    return f'"{" ".join(phrase)}"'
