"""search.index.words on PostgreSQL's full-text search.

Texts are cut into words here and not by its parser, which depends on the server's locale and
keeps codes and addresses whole. So both databases find the same records.
"""

import threading
import time
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
import Stemmer
from django.db import connection
from django.db.models.expressions import RawSQL

from search import wording
from search.encoders.spec import Ids
from search.index import ids
from workspaces.raw import fetch

ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
# PostgreSQL's limits.
POSITIONS = 16_383
LONGEST_WORD = 200
REMEMBERED_SECONDS = 300

_IN = "FROM search_words WHERE workspace_id = %s AND words @@ %s::tsquery"
_local = threading.local()
_common: dict[tuple[int, str], float] = {}


def on_text_changed(
    workspace_id: int, created: Sequence[int], edited: Sequence[int], **_: Any
) -> None:
    texts = fetch(
        "SELECT id, text || attached_text FROM feedback_feedback WHERE id = ANY(%s::bigint[])",
        [ids.listed([*created, *edited])],
    )
    with connection.wrap_database_errors, connection.cursor() as cursor:
        if edited:
            cursor.execute("DELETE FROM search_words WHERE id = ANY(%s)", [list(edited)])
        with cursor.copy("COPY search_words FROM STDIN") as copy:
            for pk, text in texts:
                copy.write_row([pk, workspace_id, _document(text)])


def containing(workspace_id: int, phrases: Sequence[str], best_first: bool) -> Ids:
    queries = list(filter(None, map(_phrase, phrases)))
    if not best_first or not queries:
        return ids.from_sql(f"SELECT id {_IN}", [workspace_id, " | ".join(queries) or None])
    sql = f"SELECT id, ts_rank(words, %s::tsquery, 1) {_IN}"
    each = [np.array(fetch(sql, [q, workspace_id, q])).reshape(-1, 2) for q in queries]
    records, places = np.unique(np.vstack(each)[:, 0].astype(np.int64), return_inverse=True)
    # As in BM25, a rare phrase counts for more. ts_rank knows nothing of other records.
    weighted = [found[:, 1] * np.log(1 + 10 * len(records) / (len(found) + 1)) for found in each]
    return records[np.lexsort((-records, -np.bincount(places, np.concatenate(weighted))))]


def counts(workspace_id: int, phrases: Sequence[str], cap: int) -> dict[str, int]:
    """The index lists every record with a word before any is counted, so common ones are noted."""
    now, found = time.monotonic(), dict.fromkeys(phrases, cap)
    if unknown := [p for p in phrases if _common.get((workspace_id, p), 0) < now]:
        rows = fetch(
            f"""SELECT (SELECT count(*) FROM (
                SELECT FROM (SELECT workspace_id FROM search_words WHERE words @@ phrase OFFSET 0)
                AS everywhere WHERE workspace_id = %s LIMIT {cap}
            ) AS found) FROM unnest(%s::tsquery[]) WITH ORDINALITY AS p(phrase, n) ORDER BY n""",
            [workspace_id, [_phrase(phrase) or None for phrase in unknown]],
        )
        for phrase, (count,) in zip(unknown, rows, strict=True):
            found[phrase] = count
            if count == cap:
                _common[workspace_id, phrase] = now + REMEMBERED_SECONDS
    return found


def containing_all(phrases: Sequence[str]) -> RawSQL:
    query = " & ".join(filter(None, map(_phrase, phrases)))
    return RawSQL("SELECT id FROM search_words WHERE words @@ %s::tsquery", [query or None])


def _document(text: str) -> str:
    places = defaultdict(list)
    for place, stem in enumerate(_stems(text)):
        places[stem].append(str(1 + place % POSITIONS))
    return " ".join(f"'{stem}':{','.join(found)}" for stem, found in places.items())


def _phrase(text: str) -> str:
    """Stems hold only letters, digits and marks, so they need no escaping."""
    return " <-> ".join(f"'{stem}'" for stem in _stems(text))


def _stems(text: str) -> list[str]:
    if not hasattr(_local, "stemmer"):  # A stemmer must not be shared between threads.
        _local.stemmer = Stemmer.Stemmer("porter")
    if not text.isascii():
        text = ACCENTS.sub("", unicodedata.normalize("NFD", text))
    found = wording.words(text)
    stems = zip(found, _local.stemmer.stemWords(found), strict=True)
    return [(stem if len(word) > 2 else word)[:LONGEST_WORD] for word, stem in stems]
