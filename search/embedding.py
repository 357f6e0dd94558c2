"""Works off the backlog, one bounded batch at a time."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import OuterRef, Subquery

from jobs.locks import exclusive
from search import backlog, calibration, deployments, loaded
from search.encoders.encoder import Encoder, Passages
from search.encoders.spec import ModelError
from search.models import Deployment, Embedding, Pending

logger = logging.getLogger(__name__)

# A few seconds of work, which is how long new feedback can wait behind a backfill.
BATCH_RECORDS = 2_000
BATCH_CHARACTERS = 200_000


class Item(NamedTuple):
    pending_id: int
    feedback_id: int
    text_hash: str
    text: str
    reason: int


class Part(NamedTuple):
    start: int
    end: int
    vector: bytes


# By text hash: the text's parts, or the reason why it has none.
Encoded = dict[str, list[Part] | str]


def one_round() -> bool:
    """Give every deployment one batch, so that none starves. True if there was any work."""
    worked = False
    for workspace in deployments.workspaces_without():
        try:
            deployments.ensure(workspace)
        except ModelError as error:
            _report(error)
    current = Deployment.objects.filter(state__in=backlog.KEPT_CURRENT).select_related("version")
    for deployment in current:
        try:
            if embed_batch(deployment):
                worked = True
                if not backlog.waiting(deployment).exists():
                    calibration.settle(deployment)
        except ModelError as error:
            _report(error)
    return worked


def drain(deployment: Deployment) -> Iterator[int]:
    """Embed until nothing waits, giving the number that still wait after each batch."""
    while embed_batch(deployment):
        yield backlog.waiting(deployment).count()


def embed_batch(deployment: Deployment) -> int:
    if not backlog.waiting(deployment).exists():
        return 0
    encoder = loaded.encoder(deployment.version)
    with exclusive("embedding"):
        items = _next_items(deployment)
        encoded = _already_encoded(deployment, items)
        texts = {item.text_hash: item.text for item in items if item.text_hash not in encoded}
        encoded |= zip(texts, _encode(encoder, list(texts.values())), strict=True)
        _store(deployment, items, encoded)
    return len(items)


def _next_items(deployment: Deployment) -> list[Item]:
    queue = backlog.waiting(deployment).order_by("reason", "id")[:BATCH_RECORDS]
    rows = queue.values_list("id", "feedback_id", "feedback__text_hash", "feedback__text", "reason")
    items, characters = [], 0
    for row in rows.iterator(chunk_size=100):
        items.append(Item(*row))
        if (characters := characters + len(items[-1].text)) >= BATCH_CHARACTERS:
            break
    return items


def _already_encoded(deployment: Deployment, items: list[Item]) -> Encoded:
    """Take each text's vectors from one other record that has the same text."""
    twin = deployment.embeddings().filter(content_hash=OuterRef("feedback__text_hash"))
    wanted = [item.pending_id for item in items if item.reason != Pending.Reason.REQUESTED]
    donors = Pending.objects.filter(pk__in=wanted).values(
        donor=Subquery(twin.order_by("-id").values("feedback_id")[:1])
    )
    rows = Embedding.objects.filter(feedback__in=donors, version=deployment.version_id)
    parts: defaultdict[str, dict[int, Part]] = defaultdict(dict)
    columns = "content_hash", "part", "start", "end", "vector"
    for text_hash, part, start, end, vector in rows.order_by("part").values_list(*columns):
        parts[text_hash][part] = Part(start, end, bytes(vector))
    return {text_hash: list(found.values()) for text_hash, found in parts.items()}


def _encode(encoder: Encoder, texts: list[str]) -> list[list[Part] | str]:
    """Halves a failing batch until the text at fault stands alone."""
    try:
        return [text if isinstance(text, str) else _parts(text) for text in encoder.passages(texts)]
    except Exception as error:
        _check(encoder)
        if len(texts) == 1:
            return [f"The model failed on this text ({type(error).__name__})."]
    middle = len(texts) // 2
    return _encode(encoder, texts[:middle]) + _encode(encoder, texts[middle:])


def _parts(passages: Passages) -> list[Part]:
    pairs = zip(passages.spans, passages.vectors, strict=True)
    return [Part(start, end, vector.tobytes()) for (start, end), vector in pairs]


def _check(encoder: Encoder) -> None:
    """If a harmless text fails too, the records are not at fault and must stay queued."""
    try:
        encoder.passages(["hello"])
    except Exception as error:
        raise ModelError(f"The model {encoder.spec.name} has stopped working: {error}") from error


@transaction.atomic
def _store(deployment: Deployment, items: list[Item], encoded: Encoded) -> None:
    # A record that was edited or deleted meanwhile no longer has its row in the queue.
    queued = Pending.objects.filter(pk__in=[item.pending_id for item in items])
    unchanged = set(queued.values_list("id", flat=True))
    rows, done = [], []
    for item in (item for item in items if item.pending_id in unchanged):
        parts = encoded[item.text_hash]
        if isinstance(parts, str):
            Pending.objects.filter(pk=item.pending_id).update(error=parts)
            continue
        done.append(item.feedback_id)
        owner = deployment.workspace_id, deployment.version_id, item.feedback_id, item.text_hash
        rows += [(*owner, number, *part) for number, part in enumerate(parts)]
    Embedding.objects.filter(feedback__in=done, version=deployment.version_id).delete()
    queued.filter(error="").delete()
    with connection.cursor() as cursor:  # Several times faster than bulk_create.
        cursor.executemany(
            """INSERT INTO search_embedding
            (workspace_id, version_id, feedback_id, content_hash, part, start, "end", vector)
            VALUES (%s, %s, %s, %s, %s, %s, %s, %s)""",
            rows,
        )


def _report(error: ModelError) -> None:
    if error.__cause__:  # Without a cause, it repeats a failure that has been logged.
        logger.warning("%s", error)
