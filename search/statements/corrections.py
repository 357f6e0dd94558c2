"""Stores an editor's correction of a statement's tone, and reads the other tones again with it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from django.db import connection
from django.db.models import F, QuerySet
from django.dispatch import Signal

from core import ids, sql
from core.database import writing
from feedback.models import Feedback, fingerprint
from jobs import dispatch
from search import tasks
from search.embed import backlog
from search.encoders.spec import ModelError
from search.index import stored_vectors
from search.models import Deployment, Embedding
from search.registry import deployments
from search.statements import records, splitter
from search.statements.readers import Reader, Record
from search.statements.tone import TONES, Tone

BATCH_SIZE = 2_000
# Sent inside the writing transaction with `workspace_id` and `records` (ids).
tones_changed = Signal()


class NoSuchStatement(Exception):
    def __str__(self) -> str:
        return "No statement starts there. The text may have been edited."


class StatementTone(NamedTuple):
    start: int
    end: int
    text: str
    tone: Tone | None  # None until it has been read.
    is_corrected: bool


def statement_tones(record: Feedback) -> list[StatementTone]:
    """Return the record's statements, each with its tone."""
    deployment = deployments.active(record.workspace)
    rows = record.embeddings.filter(version=deployment.version_id if deployment else 0)
    read = {start: TONES[n] for start, n in rows.values_list("start", "tone") if n is not None}
    corrected = dict(record.tone_corrections.values_list("statement_hash", "tone"))
    found = []
    for start, end in splitter.split(record.full_text):
        given = corrected.get(fingerprint(text := record.full_text[start:end]))
        found.append(
            StatementTone(start, end, text, Tone(given) if given else read.get(start), bool(given))
        )
    return found


def correct(record: Feedback, start: int, tone: Tone | None) -> None:
    """Set the tone of the statement that begins at `start`. None takes a correction back."""
    with writing(record.workspace_id):
        record.refresh_from_db()
        statements = statement_tones(record)
        if not (text := next((each.text for each in statements if each.start == start), None)):
            raise NoSuchStatement
        own = {"workspace": record.workspace, "statement_hash": fingerprint(text)}
        record.tone_corrections.filter(**own).delete()
        if tone:
            record.tone_corrections.create(**own, tone=tone)
            same = record.embeddings.filter(
                start__in=[s.start for s in statements if s.text == text]
            )
            read = same.exclude(tone=None).values_list("id", flat=True)
            _replace(dict.fromkeys(read, (tone.number, 1.0)))
        record.workspace.deployments.update(tone_revision=F("tone_revision") + 1)
        for pk in unlearned().filter(workspace=record.workspace).values_list("id", flat=True):
            dispatch.enqueue(tasks.learn_tones, pk)


def unlearned() -> QuerySet[Deployment]:
    """Return the deployments whose tones were read before the latest correction."""
    current = Deployment.objects.filter(state__in=backlog.KEPT_CURRENT)
    return current.exclude(learned_tone_revision=F("tone_revision"))


def learn(deployment_id: int) -> bool:
    """Read every tone again, and return whether it did. A newer correction means starting over."""
    if not (deployment := unlearned().filter(pk=deployment_id).first()):
        return False
    revision, every = deployment.tone_revision, stored_vectors.every_record(deployment)
    is_current = Deployment.objects.filter(pk=deployment.pk, tone_revision=revision)
    try:
        for start in range(0, len(every), BATCH_SIZE):
            changed = _changed(deployment, every[start : start + BATCH_SIZE].tolist())
            with writing(deployment.workspace_id):
                if not is_current.exists():
                    return True
                _replace(changed)
    except ModelError:  # The deployment's own work reports it.
        return False
    is_current.update(learned_tone_revision=revision)
    return True


def _changed(deployment: Deployment, pks: list[int]) -> dict[int, tuple[int, float]]:
    """Return, by embedding, the new tone and certainty of the statements whose tone has changed."""
    rows = Embedding.objects.filter(feedback__in=pks, version=deployment.version_id)
    by_record = defaultdict(list)
    for row in rows.exclude(tone=None).order_by("id"):
        by_record[row.feedback_id].append(row)
    # Read last: if a text has been edited meanwhile, those embeddings are gone.
    given, old = [], []
    for record in Feedback.objects.filter(pk__in=list(by_record)).only("text", "attached_text"):
        own = by_record[record.pk]
        statements = [
            records.statement_at(deployment.version, record.full_text, r.start, r.end) for r in own
        ]
        given.append(Record(record.pk, statements, [np.frombuffer(r.vector, "<f4") for r in own]))
        old += own
    new = zip(old, Reader(deployment).statement_tones(given), strict=True)
    return {row.pk: read for row, read in new if read[0] != row.tone}


def _replace(tones: dict[int, tuple[int, float]]) -> None:
    """Store new tones by writing their records' embeddings anew.

    An index follows only the rows that come and go, not updates.
    """
    record_ids = Embedding.objects.filter(pk__in=ids.subquery(tones))
    rows = Embedding.objects.filter(
        feedback__in=record_ids.values("feedback"), version__in=record_ids.values("version")
    )
    kept = [f.attname for f in Embedding._meta.concrete_fields if not f.primary_key]
    old = list(rows.order_by("version", "feedback", "part"))
    for row in old:
        row.tone, row.certainty = tones.get(row.pk, (row.tone, row.certainty))
    Embedding.objects.filter(pk__in=ids.subquery(row.pk for row in old)).delete()
    values = [[getattr(row, name) for name in kept] for row in old]
    sql.insert(connection, Embedding._meta.db_table, kept, values)
    if changed := {row.feedback_id for row in old}:
        tones_changed.send(Embedding, workspace_id=old[0].workspace_id, records=sorted(changed))
