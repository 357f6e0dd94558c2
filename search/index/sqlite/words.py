"""search.index.words on FTS5. Terms hold no spaces or quotes, so they need no escaping."""

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.expressions import RawSQL

from core.arrays import Ids
from core.sql import fetch
from search.index import ids
from search.index.sqlite.schema import WORKSPACE_SHIFT

_MATCHING = f"""SELECT rowid & {(1 << WORKSPACE_SHIFT) - 1} AS id
    FROM search_terms WHERE search_terms MATCH %s"""
_WITHIN = f"{_MATCHING} AND rowid BETWEEN %s AND %s"


def store(target: BaseDatabaseWrapper, rows: list[tuple[int, int, list[str]]]) -> None:
    values = [((own << WORKSPACE_SHIFT) + pk, " ".join(terms)) for pk, own, terms in rows]
    with target.cursor() as cursor:
        # One statement, because FTS5 writes its index after each.
        cursor.execute(
            f"""INSERT OR REPLACE INTO search_terms (rowid, terms)
            VALUES {", ".join(["(%s, %s)"] * len(values))}""",
            [value for row in values for value in row],
        )


def containing(workspace_id: int, phrases: list[list[str]]) -> Ids:
    return ids.from_sql(_WITHIN, [" OR ".join(map(_quoted, phrases)), *_rows_of(workspace_id)])


def is_held(workspace_id: int, phrase: list[str]) -> bool:
    return bool(fetch(f"{_WITHIN} LIMIT 1", [_quoted(phrase), *_rows_of(workspace_id)]))


def containing_all(phrases: list[list[str]]) -> RawSQL:
    return RawSQL(_MATCHING, [" AND ".join(map(_quoted, phrases))])


def _rows_of(workspace_id: int) -> tuple[int, int]:
    return workspace_id << WORKSPACE_SHIFT, ((workspace_id + 1) << WORKSPACE_SHIFT) - 1


def _quoted(phrase: list[str]) -> str:
    return f'"{" ".join(phrase)}"'
