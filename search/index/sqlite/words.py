"""search.index.words on FTS5."""

import json
from collections.abc import Sequence

from django.db import connection
from django.db.models.expressions import RawSQL

from search.encoders.spec import Ids
from search.index import ids
from search.index.sqlite.schema import WORKSPACE_SHIFT

_RECORD = f"rowid & {(1 << WORKSPACE_SHIFT) - 1}"
_MATCHING = f"SELECT {_RECORD} AS id FROM search_words WHERE search_words MATCH %s"
_IN_WORKSPACE = "AND rowid BETWEEN %s AND %s"


def containing(workspace_id: int, phrases: Sequence[str], best_first: bool) -> Ids:
    order = "ORDER BY bm25(search_words), rowid DESC LIMIT -1" if best_first else ""
    any_phrase = " OR ".join(map(_quoted, phrases)) or '""'
    return ids.from_sql(f"{_MATCHING} {_IN_WORKSPACE} {order}", [any_phrase, *_range(workspace_id)])


def counts(workspace_id: int, phrases: Sequence[str], cap: int) -> dict[str, int]:
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT (SELECT count(*) FROM (
                SELECT 1 FROM search_words WHERE search_words MATCH value {_IN_WORKSPACE}
                LIMIT {cap}
            )) FROM json_each(%s) ORDER BY key""",
            [*_range(workspace_id), json.dumps([_quoted(phrase) for phrase in phrases])],
        )
        return {phrase: count for phrase, (count,) in zip(phrases, cursor, strict=True)}


def containing_all(phrases: Sequence[str]) -> RawSQL:
    return RawSQL(_MATCHING, [" AND ".join(map(_quoted, phrases))])


def _quoted(phrase: str) -> str:
    return '"' + phrase.replace('"', '""').replace("\0", "") + '"'


def _range(workspace_id: int) -> tuple[int, int]:
    return workspace_id << WORKSPACE_SHIFT, ((workspace_id + 1) << WORKSPACE_SHIFT) - 1
