"""Full-text look-ups within one workspace. A phrase is never read as syntax."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import QuerySet, Sum
from django.db.models.expressions import RawSQL
from django.db.models.functions import Length

from core import ids
from core.arrays import Ids
from core.database import writing
from feedback.batches import batches
from feedback.models import Feedback
from jobs import dispatch
from search import tasks
from search.index import terms
from search.index.backends import Document, backend
from search.models import Unindexed

BATCH_SIZE = 2_000
# The most characters of text that one transaction indexes.
CHARACTERS = 1_000_000


def containing(workspace_id: int, texts: Sequence[str]) -> Ids:
    """Return the records that hold any of these words, codes or phrases."""
    phrases = [phrase for text in texts for phrase in terms.spellings(text)]
    return backend().words.containing(workspace_id, phrases) if phrases else ids.NONE


def containing_all(texts: Sequence[str]) -> RawSQL:
    """Return a subquery for the records that hold all of these texts.

    It covers every workspace, so use it in a queryset that is scoped already.
    """
    return backend().words.containing_all([terms.phrase(text) for text in texts])


def is_held(workspace_id: int, text: str) -> bool:
    """Return whether any record holds this word or phrase."""
    phrase = terms.phrase(text)
    return bool(phrase) and backend().words.is_held(workspace_id, phrase)


def on_text_changed(created: Sequence[int], edited: Sequence[int], **_: Any) -> None:
    """Index the records' words, or queue a large write for the worker."""
    records = Feedback.objects.filter(pk__in=ids.subquery([*created, *edited]))
    size = records.aggregate(size=Sum(Length("text") + Length("attached_text")))["size"]
    if size <= CHARACTERS:
        _store(connection, _documents(records))
        return
    # Cutting so much text into words would keep every other writer waiting, so the worker does it.
    _store(connection, [(*row, []) for row in records.values_list("id", "workspace")])
    Unindexed.objects.bulk_create(
        [Unindexed(feedback_id=pk) for pk in [*created, *edited]], ignore_conflicts=True
    )
    dispatch.enqueue(tasks.index_words)


def catch_up() -> bool:
    """Index one batch of the records of large writes. Return False if none was left."""
    first = Unindexed.objects.order_by("pk").values_list("pk", Length("feedback__text"))
    if not (some := next(batches(first[:BATCH_SIZE], itemgetter(1), BATCH_SIZE, CHARACTERS), [])):
        return False
    records = Feedback.objects.filter(pk__in=[pk for pk, _ in some])
    hashes, documents = set(records.values_list("id", "text_hash")), _documents(records)
    for workspace_id in {workspace_id for _, workspace_id, _ in documents}:
        with writing(workspace_id):
            # One that has been edited or deleted meanwhile is left for the next round.
            now = records.filter(workspace=workspace_id).values_list("id", "text_hash")
            same = {pk for pk, _ in hashes.intersection(now)}
            _store(connection, [each for each in documents if each[0] in same])
            Unindexed.objects.filter(pk__in=same).delete()
    return True


def fill(target: BaseDatabaseWrapper) -> None:
    """Index every record."""
    every = Feedback.objects.using(target.alias)
    sizes = list(every.order_by("id").values_list("id", Length("text")))
    for some in batches(sizes, itemgetter(1), BATCH_SIZE):
        _store(target, _documents(every.filter(pk__in=[pk for pk, _ in some])))


def _documents(records: QuerySet[Feedback]) -> list[Document]:
    rows = records.order_by("id").values_list("id", "workspace", "text", "attached_text")
    return [
        (pk, workspace_id, terms.document(text + more)) for pk, workspace_id, text, more in rows
    ]


def _store(target: BaseDatabaseWrapper, documents: list[Document]) -> None:
    for start in range(0, len(documents), BATCH_SIZE):
        backend(target).words.store(target, documents[start : start + BATCH_SIZE])
