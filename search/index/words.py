"""Full-text look-ups within one workspace. Phrases are always quoted, never read as syntax."""

import json
from collections.abc import Sequence

from django.db import connection
from django.db.models.expressions import RawSQL

from search.encoders.spec import Ids
from search.index import ids
from search.index.schema import WORKSPACE_SHIFT

_RECORD = f"rowid & {(1 << WORKSPACE_SHIFT) - 1}"
_MATCHING = f"SELECT {_RECORD} AS id FROM search_words WHERE search_words MATCH %s"
_IN_WORKSPACE = "AND rowid BETWEEN %s AND %s"
# A word this common says little about a record, however much commoner it is.
COUNT_CAP = 1_000


def containing(workspace_id: int, phrases: Sequence[str], best_first: bool = False) -> Ids:
    """The records that hold any of the phrases. `best_first` ranks them by BM25."""
    order = "ORDER BY bm25(search_words), rowid DESC LIMIT -1" if best_first else ""
    any_phrase = " OR ".join(map(_quoted, phrases)) or '""'
    return ids.from_sql(f"{_MATCHING} {_IN_WORKSPACE} {order}", [any_phrase, *_range(workspace_id)])


def counts(workspace_id: int, phrases: Sequence[str]) -> dict[str, int]:
    """How many records hold each phrase, up to COUNT_CAP."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT (SELECT count(*) FROM (
                SELECT 1 FROM search_words WHERE search_words MATCH value {_IN_WORKSPACE}
                LIMIT {COUNT_CAP}
            )) FROM json_each(%s) ORDER BY key""",
            [*_range(workspace_id), json.dumps([_quoted(phrase) for phrase in phrases])],
        )
        return {phrase: count for phrase, (count,) in zip(phrases, cursor, strict=True)}


def containing_all(phrases: Sequence[str]) -> RawSQL:
    """A subquery over every workspace, for a queryset that is scoped already."""
    return RawSQL(_MATCHING, [" AND ".join(map(_quoted, phrases))])


def _quoted(phrase: str) -> str:
    return '"' + phrase.replace('"', '""').replace("\0", "") + '"'


def _range(workspace_id: int) -> tuple[int, int]:
    return workspace_id << WORKSPACE_SHIFT, ((workspace_id + 1) << WORKSPACE_SHIFT) - 1
