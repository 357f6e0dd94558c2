"""Embeds and stores one bounded batch of a deployment's backlog."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from django.db import connection
from django.db.models import F

from core import sql
from core.database import writing
from search.embed import backlog, claims
from search.embed.claims import Item
from search.encoders import hosted, usage
from search.encoders.encoder import Encoder, Whole
from search.encoders.local import UNREADABLE
from search.encoders.spec import ModelError, TextRefused
from search.index import terms
from search.models import Deployment, Embedding, Pending
from search.registry import encoder_cache
from search.statements import readers, records
from search.statements.records import Statement

# A candidate may be any size of model, and its pause and progress should show within seconds.
CANDIDATE_SECONDS = 3
LEAST_RECORDS = 100
LOOKED_UP_AT_ONCE = 400


class OverBudget(ModelError):
    pass


class Part(NamedTuple):
    """The columns of an Embedding that are its statement's own."""

    start: int
    end: int
    content_hash: str
    vector: bytes
    length: float
    tone: int
    certainty: float
    words: bytes


Split = dict[Item, list[Statement]]
# For each record, its parts or the reason why it has none.
Encoded = dict[Item, list[Part] | str]


def embed_batch(deployment: Deployment, wait: bool = True) -> int:
    """Embeds a batch and gives its size. With `wait`, it waits for records that others hold."""
    while backlog.waiting(deployment).exists():
        encoder = encoder_cache.encoder(deployment.version)
        with claims.batch(
            deployment, _batch_size(deployment, encoder), encoder.batch_characters
        ) as items:
            if items:
                split = {
                    item: records.statements(deployment.version, item.text + item.attached_text)
                    for item in items
                }
                if deployment.version.is_hosted:
                    split = _affordable(deployment, encoder, split)
                return _embed(deployment, encoder, split)
        if not wait:
            break
        time.sleep(0.1)
    return 0


def _embed(deployment: Deployment, encoder: Encoder, split: Split) -> int:
    reader, started = readers.Reader(deployment), time.monotonic()
    texts = {each.content_hash: each.encoded_text for own in split.values() for each in own}
    again = [split[item] for item in split if item.reason == Pending.Reason.REQUESTED]
    wholes = _already_encoded(
        deployment, texts.keys() - {each.content_hash for own in again for each in own}
    )
    new = [content_hash for content_hash in texts if content_hash not in wholes]
    with usage.metered() as meter:
        try:
            wholes |= zip(new, _encode(encoder, [texts[each] for each in new]), strict=True)
        finally:
            if meter.tokens:
                deployment.change(tokens=F("tokens") + meter.tokens)
    revision = Deployment.objects.filter(pk=deployment.pk).values_list("tone_revision", flat=True)
    before, encoded = revision.first(), _with_tones(reader, split, wholes)
    with writing(deployment.workspace_id):
        store(deployment, encoded)
        if revision.first() != before:  # These tones have missed a correction.
            revision.update(tone_revision=F("tone_revision") + 1)
    _note_pace(deployment, len(split), time.monotonic() - started)
    return len(split)


def _with_tones(reader: readers.Reader, split: Split, wholes: dict[str, Whole | str]) -> Encoded:
    encoded: Encoded = {}
    readable: dict[Item, list[tuple[Statement, Whole]]] = {}
    for item, statements in split.items():
        found = [(each, wholes[each.content_hash]) for each in statements]
        if reason := _failure(item, found):
            encoded[item] = reason
        else:
            readable[item] = [(each, whole) for each, whole in found if isinstance(whole, Whole)]
    given = [
        readers.Record(item.feedback_id, [s for s, _ in own], [whole.vector for _, whole in own])
        for item, own in readable.items()
    ]
    tones = iter(reader.statement_tones(given))
    for item, own in readable.items():
        encoded[item] = [_part(statement, whole, *next(tones)) for statement, whole in own]
    return encoded


def _failure(item: Item, found: list[tuple[Statement, Whole | str]]) -> str:
    """Gives why a record fails: the model refused some of its own text, or could read none."""
    failed = [(statement, why) for statement, why in found if isinstance(why, str)]
    return next(
        (
            why
            for statement, why in failed
            if len(failed) == len(found) or (why != UNREADABLE and statement.start < len(item.text))
        ),
        "",
    )


def _part(statement: Statement, whole: Whole, tone: int, certainty: float) -> Part:
    own = terms.document(statement.text)
    if statement.encoded_text != statement.text:
        own += terms.phrase(statement.encoded_text)
    vector = whole.vector.tobytes(), whole.length
    return Part(
        statement.start,
        statement.end,
        statement.content_hash,
        *vector,
        tone,
        certainty,
        terms.signature(own),
    )


def _batch_size(deployment: Deployment, encoder: Encoder) -> int:
    if deployment.is_active:
        return encoder.batch_records
    timely = max(LEAST_RECORDS, int(deployment.records_a_second * CANDIDATE_SECONDS))
    return min(encoder.batch_records, timely)


def _affordable(deployment: Deployment, encoder: Encoder, split: Split) -> Split:
    """Keeps the records that fit one request, and cannot take a backfill past its budget."""
    backfill = Deployment.objects.filter(pk=deployment.pk, state=Deployment.State.BUILDING)
    budget, spent = backfill.values_list("token_budget", "tokens").first() or (None, 0)
    prefix, inputs = deployment.version.passage_prefix, 0
    kept: Split = {}
    for item, statements in split.items():
        # Each request carries the fingerprint text.
        requests = int(not kept) + len(statements) // encoder.batch_records
        spent += requests * usage.most_tokens(hosted.FINGERPRINT_TEXT)
        spent += sum(usage.most_tokens(prefix + each.encoded_text) for each in statements)
        is_over = budget is not None and spent > budget
        if is_over and not kept:
            raise OverBudget(f"Stopped so as not to pass the budget of {budget:,} tokens.")
        inputs += len(statements)
        if is_over or (kept and inputs > encoder.batch_records):
            break
        kept[item] = statements
    return kept


def _note_pace(deployment: Deployment, records: int, seconds: float) -> None:
    pace, before = records / max(seconds, 0.001), deployment.records_a_second
    # A batch of a few records is mostly overhead, and says little about a backfill.
    smoothed = pace if not before else before + (pace - before) * min(0.3, seconds / 5)
    deployment.change(records_a_second=smoothed)


def _already_encoded(deployment: Deployment, hashes: Iterable[str]) -> dict[str, Whole | str]:
    """Takes the vector of each text that the workspace has embedded before."""
    wanted = list(hashes)
    found: dict[str, Whole | str] = {}
    for start in range(0, len(wanted), LOOKED_UP_AT_ONCE):
        some = wanted[start : start + LOOKED_UP_AT_ONCE]
        # One row for each, however often it is repeated. A passage of a longer text has the hash
        # of that whole text, and does not stand for it.
        rows = sql.fetch(
            f"""SELECT content_hash, vector, length FROM search_embedding e WHERE id IN (
                SELECT (SELECT id FROM search_embedding WHERE content_hash = wanted.column1
                    AND workspace_id = %s AND version_id = %s LIMIT 1)
                FROM (VALUES {", ".join(["(%s)"] * len(some))}) AS wanted
            ) AND (tone IS NOT NULL OR NOT EXISTS (SELECT 1 FROM search_embedding
                WHERE feedback_id = e.feedback_id AND version_id = e.version_id AND part = 1))""",
            [deployment.workspace_id, deployment.version_id, *some],
        )
        found |= {key: Whole(np.frombuffer(vector, "<f4"), length) for key, vector, length in rows}
    return found


def _encode(encoder: Encoder, texts: list[str]) -> list[Whole | str]:
    """Encodes texts, halving a failing batch until the text at fault stands alone."""
    try:
        return encoder.wholes(texts)
    except TextRefused as refusal:
        reason = str(refusal)
    except ModelError:
        raise
    except Exception as error:
        reason = f"The model failed on this text ({type(error).__name__})."
    _check(encoder)
    if len(texts) == 1:
        return [reason]
    middle = len(texts) // 2
    return _encode(encoder, texts[:middle]) + _encode(encoder, texts[middle:])


def _check(encoder: Encoder) -> None:
    """Raises ModelError if a harmless text fails too, since then no record is at fault."""
    try:
        encoder.passages(["hello"])
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"The model {encoder.spec.name} has stopped working: {error}") from error


def store(deployment: Deployment, encoded: Encoded) -> None:
    """Stores the vectors and takes their records off the queue. Call it inside `writing`."""
    # A record that was edited or deleted meanwhile no longer has its row in the queue.
    queued = Pending.objects.filter(pk__in=[item.pending_id for item in encoded])
    unchanged = set(queued.values_list("id", flat=True))
    rows, done = [], []
    for item in (item for item in encoded if item.pending_id in unchanged):
        if isinstance(parts := encoded[item], str):
            Pending.objects.filter(pk=item.pending_id).update(error=parts, slot=None)
            continue
        done.append(item.feedback_id)
        owner = deployment.workspace_id, deployment.version_id, item.feedback_id
        rows += [(*owner, number, *part) for number, part in enumerate(parts)]
    Embedding.objects.filter(feedback__in=done, version=deployment.version_id).delete()
    queued.filter(error="").delete()
    columns = ["workspace_id", "version_id", "feedback_id", "part", *Part._fields]
    sql.insert(connection, Embedding._meta.db_table, columns, rows)
