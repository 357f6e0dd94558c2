"""Shares a backlog between workers, so that none encodes what another is encoding.

A worker holds a numbered lock, its slot, and writes that number on the rows that it takes.
Rows whose slot nobody holds belong to a worker that has died.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from core.database import locked_transaction, writing
from jobs.locks import if_free, is_held
from search.embed import backlog
from search.models import Deployment, Pending

SLOTS = 256


class Item(NamedTuple):
    pending_id: int
    feedback_id: int
    text_hash: str
    text: str
    reason: int
    attached_text: str


@contextmanager
def batch(deployment: Deployment, records: int, characters: int) -> Iterator[list[Item]]:
    """Claims waiting records for this worker: none, if others have them all.

    A hosted model has one slot, to keep to its budget.
    """
    for slot in range(1, 2 if deployment.version.is_hosted else SLOTS):
        with if_free(_lock(deployment, slot)) as held:
            if held:
                with (
                    writing(deployment.workspace_id, shared=True),
                    locked_transaction(_lock(deployment, 0)),
                ):
                    _free_abandoned(deployment, slot)
                    items = _claim(deployment, slot, records, characters)
                yield items
                return
    yield []


def are_held(deployment: Deployment) -> bool:
    """Whether a worker is encoding some of the deployment's records now."""
    slots = deployment.queue.filter(slot__gt=0).values_list("slot", flat=True).distinct()
    return any(is_held(_lock(deployment, slot or 0)) for slot in slots)


def _free_abandoned(deployment: Deployment, own: int) -> None:
    claimed = deployment.queue.filter(slot__gt=0)
    for slot in set(claimed.values_list("slot", flat=True).distinct()):
        with if_free(_lock(deployment, slot or 0)) as free:
            if free or slot == own:
                claimed.filter(slot=slot).update(slot=None)


def _claim(deployment: Deployment, slot: int, records: int, characters: int) -> list[Item]:
    # A text that another worker has is copied from its result later.
    taken = set(deployment.queue.filter(slot__gt=0).values_list("feedback__text_hash", flat=True))
    queue = backlog.waiting(deployment).filter(slot=None).order_by("reason", "id")[:records]
    rows = queue.values_list(
        "id",
        "feedback_id",
        "feedback__text_hash",
        "feedback__text",
        "reason",
        "feedback__attached_text",
    )
    items = []
    for item in map(Item._make, rows.iterator(chunk_size=100)):
        if item.text_hash not in taken:
            items.append(item)
            if (characters := characters - len(item.text + item.attached_text)) <= 0:
                break
    Pending.objects.filter(pk__in=[item.pending_id for item in items]).update(slot=slot)
    return items


def _lock(deployment: Deployment, slot: int) -> str:
    return f"embedding-{deployment.pk}-{slot}"
