"""Embeds and stores one bounded batch of a deployment's backlog."""

import time
from collections import defaultdict
from typing import NamedTuple

from django.db import connection
from django.db.models import F, OuterRef, Subquery

from search import backlog, claims, loaded
from search.claims import Item
from search.encoders import hosted, usage
from search.encoders.encoder import Encoder, Passages
from search.encoders.spec import ModelError, TextRefused
from search.index import spaces
from search.models import Deployment, Embedding, Pending
from workspaces import raw
from workspaces.database import IS_POSTGRES, writing

# A candidate may be any size of model, and its pause and progress should show within seconds.
CANDIDATE_SECONDS = 3
LEAST_RECORDS = 100
# Other writers wait for a transaction, and adding to pgvector's graph is slow.
STORED_AT_ONCE = 200 if IS_POSTGRES else 2_000


class OverBudget(ModelError):
    pass


class Part(NamedTuple):
    start: int
    end: int
    vector: bytes
    length: float


# By text hash: the text's parts, or the reason why it has none.
Encoded = dict[str, list[Part] | str]


def embed_batch(deployment: Deployment, patient: bool = True) -> int:
    """The number of records that it dealt with. If `patient`, 0 means that none is left."""
    while backlog.waiting(deployment).exists():
        encoder = loaded.encoder(deployment.version)
        with claims.batch(
            deployment, _most(deployment, encoder), encoder.batch_characters
        ) as items:
            if items:
                return _embed(deployment, encoder, _affordable(deployment, items))
        if not patient:
            break
        time.sleep(0.1)
    return 0


def _embed(deployment: Deployment, encoder: Encoder, items: list[Item]) -> int:
    started = time.monotonic()
    encoded = _already_encoded(deployment, items)
    texts = {item.text_hash: item.pieces() for item in items if item.text_hash not in encoded}
    with usage.metered() as meter:
        try:
            each = iter(_encode(encoder, [text for own in texts.values() for _, text in own]))
            for text_hash, pieces in texts.items():
                encoded[text_hash] = _joined([(place, next(each)) for place, _ in pieces])
        finally:
            if meter.tokens:
                deployment.change(tokens=F("tokens") + meter.tokens)
    for start in range(0, len(items), STORED_AT_ONCE):
        with writing(deployment.workspace_id, shared=True):
            _store(deployment, items[start : start + STORED_AT_ONCE], encoded)
    _note_pace(deployment, len(items), time.monotonic() - started)
    return len(items)


def _joined(pieces: list[tuple[int, list[Part] | str]]) -> list[Part] | str:
    """A record fails only if none of its pieces can be embedded. With no words, it has no parts."""
    parts = [
        part._replace(start=place + part.start, end=place + part.end)
        for place, own in pieces
        if not isinstance(own, str)
        for part in own
    ]
    return parts or next((own for _, own in pieces if isinstance(own, str)), parts)


def _most(deployment: Deployment, encoder: Encoder) -> int:
    if deployment.is_active:
        return encoder.batch_records
    timely = max(LEAST_RECORDS, int(deployment.records_a_second * CANDIDATE_SECONDS))
    return min(encoder.batch_records, timely)


def _affordable(deployment: Deployment, items: list[Item]) -> list[Item]:
    """Those that cannot take a backfill past its budget, however they are tokenized."""
    backfill = Deployment.objects.filter(pk=deployment.pk, state=Deployment.State.BUILDING)
    budget, spent = backfill.values_list("token_budget", "tokens").first() or (None, 0)
    if budget is None:
        return items
    spent += usage.most_tokens(hosted.WITNESS)
    for count, item in enumerate(items):
        spent += usage.most_tokens(
            deployment.version.passage_prefix + item.text + item.attached_text
        )
        if spent > budget and not count:
            raise OverBudget(f"Stopped so as not to pass the budget of {budget:,} tokens.")
        if spent > budget:
            return items[:count]
    return items


def _note_pace(deployment: Deployment, records: int, seconds: float) -> None:
    pace, before = records / max(seconds, 0.001), deployment.records_a_second
    # A batch of a few records is mostly overhead, and says little about a backfill.
    smoothed = pace if not before else before + (pace - before) * min(0.3, seconds / 5)
    deployment.change(records_a_second=smoothed)


def _already_encoded(deployment: Deployment, items: list[Item]) -> Encoded:
    """Take each text's vectors from one other record that has the same text."""
    twin = deployment.embeddings().filter(content_hash=OuterRef("feedback__text_hash"))
    wanted = [item.pending_id for item in items if item.reason != Pending.Reason.REQUESTED]
    donors = Pending.objects.filter(pk__in=wanted).values(
        donor=Subquery(twin.order_by("-id").values("feedback_id")[:1])
    )
    rows = Embedding.objects.filter(feedback__in=donors, version=deployment.version_id)
    parts: defaultdict[str, dict[int, Part]] = defaultdict(dict)
    columns = "content_hash", "part", "start", "end", "vector", "length"
    for text_hash, part, start, end, vector, length in rows.order_by("part").values_list(*columns):
        parts[text_hash][part] = Part(start, end, bytes(vector), length)
    return {text_hash: list(found.values()) for text_hash, found in parts.items()}


def _encode(encoder: Encoder, texts: list[str]) -> list[list[Part] | str]:
    """Halves a failing batch until the text at fault stands alone."""
    try:
        return [text if isinstance(text, str) else _parts(text) for text in encoder.passages(texts)]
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


def _parts(passages: Passages) -> list[Part]:
    rows = zip(passages.spans, passages.vectors, passages.lengths.tolist(), strict=True)
    return [Part(*span, vector.tobytes(), length) for span, vector, length in rows]


def _check(encoder: Encoder) -> None:
    """If a harmless text fails too, the records are not at fault and must stay queued."""
    try:
        encoder.passages(["hello"])
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"The model {encoder.spec.name} has stopped working: {error}") from error


def _store(deployment: Deployment, items: list[Item], encoded: Encoded) -> None:
    # A record that was edited or deleted meanwhile no longer has its row in the queue.
    queued = Pending.objects.filter(pk__in=[item.pending_id for item in items])
    unchanged = set(queued.values_list("id", flat=True))
    rows, done = [], []
    for item in (item for item in items if item.pending_id in unchanged):
        parts = encoded[item.text_hash]
        if isinstance(parts, str):
            Pending.objects.filter(pk=item.pending_id).update(error=parts, slot=None)
            continue
        done.append(item.feedback_id)
        owner = deployment.workspace_id, deployment.version_id, item.feedback_id, item.text_hash
        rows += [(*owner, number, *part) for number, part in enumerate(parts)]
    Embedding.objects.filter(feedback__in=done, version=deployment.version_id).delete()
    queued.filter(error="").delete()
    columns = "workspace_id version_id feedback_id content_hash part start end vector length"
    raw.insert(connection, Embedding._meta.db_table, columns.split(), rows)
    spaces.note_stored(deployment, done)
