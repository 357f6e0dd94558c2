"""The word index on a tsvector. Terms hold no quotes or backslashes, so they need no escaping."""

from collections import defaultdict

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.expressions import RawSQL

from core import ids
from core.arrays import Ids
from core.sql import fetch, insert

# PostgreSQL's limit.
POSITIONS = 16_383

_MATCHING = "SELECT id FROM search_terms WHERE terms @@ %s::tsquery"


def store(target: BaseDatabaseWrapper, rows: list[tuple[int, int, list[str]]]) -> None:
    values = [(pk, workspace_id, _tsvector(terms)) for pk, workspace_id, terms in rows]
    with target.cursor() as cursor:
        cursor.execute("DELETE FROM search_terms WHERE id = ANY(%s)", [[row[0] for row in rows]])
    insert(target, "search_terms", ["id", "workspace_id", "terms"], values)


def containing(workspace_id: int, phrases: list[list[str]]) -> Ids:
    query = " | ".join(map(_tsquery, phrases))
    return ids.from_sql(f"{_MATCHING} AND workspace_id = %s", [query, workspace_id])


def is_held(workspace_id: int, phrase: list[str]) -> bool:
    sql = f"{_MATCHING} AND workspace_id = %s LIMIT 1"
    return bool(fetch(sql, [_tsquery(phrase), workspace_id]))


def containing_all(phrases: list[list[str]]) -> RawSQL:
    return RawSQL(_MATCHING, [" & ".join(filter(None, map(_tsquery, phrases))) or None])


def purge_deleted() -> bool:
    """Leave the work to PostgreSQL's own vacuum."""
    return True


def is_quick_to_purge() -> bool:
    return True


def _tsvector(terms: list[str]) -> str:
    positions = defaultdict(list)
    for position, term in enumerate(terms):
        positions[term].append(str(1 + position % POSITIONS))
    return " ".join(f"'{term}':{','.join(found)}" for term, found in positions.items())


def _tsquery(phrase: list[str]) -> str:
    return " <-> ".join(f"'{term}'" for term in phrase)
