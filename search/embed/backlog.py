"""Which records wait for a vector.

Every deployment's queue is kept, even while it does no work, so a rollback knows what has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet

from core.database import writing
from core.sql import fetch
from feedback.models import Feedback
from jobs import worker
from search.index import counters
from search.index.ids import from_queryset, subquery
from search.models import Deployment, Embedding, Pending
from search.registry import model_versions
from workspaces.models import Workspace

CANDIDATES = [Deployment.State.BUILDING, Deployment.State.READY]
KEPT_CURRENT = [*CANDIDATES, Deployment.State.ACTIVE]


class Lane(StrEnum):
    """Each is a task, so that new feedback waits for neither a backfill nor a slow provider."""

    ACTIVE = "search.tasks.embed_active"
    CANDIDATES = "search.tasks.embed_candidates"
    HOSTED = "search.tasks.embed_hosted"

    @classmethod
    def of(cls, deployment: Deployment) -> "Lane":
        if deployment.version.is_hosted:
            return cls.HOSTED
        return cls.ACTIVE if deployment.is_active else cls.CANDIDATES


@dataclass(frozen=True)
class Status:
    total: int
    embedded: int
    pending: int
    failed: int
    model: str


def on_text_changed(
    workspace_id: int, created: Sequence[int], edited: Sequence[int], **_: Any
) -> None:
    Embedding.objects.filter(feedback__in=edited).delete()
    records = Feedback.objects.filter(pk__in=[*created, *edited])
    deployed = Deployment.objects.filter(workspace=workspace_id).select_related("version")
    for deployment in deployed:
        add(deployment, records, Pending.Reason.NEW_TEXT)
    for lane in {Lane.ACTIVE, *(Lane.of(d) for d in deployed if d.state in KEPT_CURRENT)}:
        worker.wake(lane.value)


def on_import_ended(**_: Any) -> None:
    """A workspace's first model is not chosen until then."""
    worker.wake(Lane.ACTIVE.value)


def wake(deployment: Deployment) -> None:
    worker.wake(Lane.of(deployment).value)


def add(deployment: Deployment, records: QuerySet[Feedback], reason: Pending.Reason) -> None:
    """Queue the records afresh. A replaced row has a new id, which voids any batch in flight."""
    ids = records.order_by().values("id")
    deployment.queue.filter(feedback__in=ids).delete()
    sql, parameters = ids.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO search_pending (deployment_id, feedback_id, reason, error)
            SELECT %s, id, %s, '' FROM ({sql}) AS records ORDER BY id""",
            [deployment.pk, reason.value, *parameters],
        )


def embed_again(deployment: Deployment, records: QuerySet[Feedback]) -> None:
    """The old vectors stay searchable until the new ones replace them."""
    with writing(deployment.workspace_id):
        # Listed first, since `records` may be chosen by their rows in the queue.
        own = from_queryset(records.filter(workspace=deployment.workspace_id))
        add(deployment, Feedback.objects.filter(pk__in=subquery(own)), Pending.Reason.REQUESTED)
        wake(deployment)


def waiting(deployment: Deployment) -> QuerySet[Pending]:
    return deployment.queue.filter(error="")


def is_splitting(deployment: Deployment) -> bool:
    """Whether all that waits can be found already, by vectors of whole records."""
    first = waiting(deployment).order_by("reason").values_list("reason", flat=True).first()
    return first == Pending.Reason.SPLITTING


def failures(deployment: Deployment | None) -> QuerySet[Pending]:
    return deployment.queue.filter(error__gt="") if deployment else Pending.objects.none()


def pending(workspace: Workspace, deployment: Deployment | None) -> int:
    return counters.waiting(deployment) if deployment else workspace.feedback.count()


def unsearchable(workspace: Workspace, deployment: Deployment | None) -> int:
    """Those that are pending, and those with an attachment that is about to be read."""
    if not deployment or not settings.READS_ATTACHMENTS:
        return pending(workspace, deployment)
    # Counted first, since reading one is what puts its record in the queue.
    [(unread,)] = fetch(
        """SELECT count(DISTINCT feedback_id) FROM feedback_attachment
        WHERE workspace_id = %s AND state = 'waiting'""",
        [workspace.pk],
    )
    return int(unread) + pending(workspace, deployment)


def model_name(deployment: Deployment | None) -> str:
    return deployment.version.name if deployment else model_versions.default_name()


def status(workspace: Workspace, deployment: Deployment | None) -> Status:
    # Counted in this order, a record that arrives meanwhile is never reported as embedded.
    total = workspace.feedback.count()
    count = unsearchable if not deployment or deployment.is_active else pending
    left, failed = count(workspace, deployment), failures(deployment).count()
    total = max(total, pending(workspace, deployment) + failed)
    left = min(left, total - failed)
    return Status(total, total - left - failed, left, failed, model_name(deployment))
