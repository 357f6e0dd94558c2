"""Full-text look-ups within one workspace. A phrase is never read as syntax."""

from collections.abc import Sequence
from typing import Any, Protocol

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.expressions import RawSQL

from feedback.models import Feedback
from search.encoders.spec import Ids
from search.index import ids, terms
from search.index.postgres import words as postgres
from search.index.sqlite import words as sqlite

AT_ONCE = 2_000
Phrase = list[str]


class Backend(Protocol):
    def store(self, target: BaseDatabaseWrapper, rows: list[tuple[int, int, Phrase]]) -> None: ...
    def containing(self, workspace_id: int, phrases: list[Phrase]) -> Ids: ...
    def containing_all(self, phrases: list[Phrase]) -> RawSQL: ...


def containing(workspace_id: int, texts: Sequence[str]) -> Ids:
    """The records that hold any of these words, codes or phrases."""
    phrases = [phrase for text in texts for phrase in terms.spellings(text)]
    return _backend(connection).containing(workspace_id, phrases) if phrases else ids.NONE


def containing_all(texts: Sequence[str]) -> RawSQL:
    """A subquery over every workspace, for a queryset that is scoped already."""
    return _backend(connection).containing_all([terms.phrase(text) for text in texts])


def on_text_changed(created: Sequence[int], edited: Sequence[int], **_: Any) -> None:
    _index(connection, [*created, *edited])


def fill(target: BaseDatabaseWrapper) -> None:
    """Indexes every record."""
    records = list(Feedback.objects.using(target.alias).order_by("id").values_list("id", flat=True))
    _index(target, records)


def _index(target: BaseDatabaseWrapper, records: list[int]) -> None:
    for start in range(0, len(records), AT_ONCE):
        some = Feedback.objects.using(target.alias).filter(pk__in=records[start : start + AT_ONCE])
        rows = some.order_by("id").values_list("id", "workspace", "text", "attached_text")
        documents = [(pk, own, terms.document(text + more)) for pk, own, text, more in rows]
        _backend(target).store(target, documents)


def _backend(target: BaseDatabaseWrapper) -> Backend:
    return postgres if target.vendor == "postgresql" else sqlite
