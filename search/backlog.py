"""Which records wait for a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet

from feedback.models import Feedback
from jobs import worker
from search.models import Deployment, Embedding, Pending
from workspaces.models import Workspace

TASK = "search.tasks.embed_pending"
KEPT_CURRENT = [Deployment.State.BUILDING, Deployment.State.READY, Deployment.State.ACTIVE]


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
    for deployment in Deployment.objects.filter(workspace=workspace_id, state__in=KEPT_CURRENT):
        add(deployment, records, Pending.Reason.NEW_TEXT)
    worker.wake(TASK)


def add(deployment: Deployment, records: QuerySet[Feedback], reason: Pending.Reason) -> None:
    """Queue the records afresh. A replaced row has a new id, which voids any batch in flight."""
    ids, parameters = records.order_by().values("id").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT OR REPLACE INTO search_pending (deployment_id, feedback_id, reason, error)
            SELECT %s, id, %s, '' FROM ({ids})""",
            [deployment.pk, reason.value, *parameters],
        )


@transaction.atomic
def embed_again(deployment: Deployment, records: QuerySet[Feedback]) -> None:
    """The old vectors stay searchable until the new ones replace them."""
    add(deployment, records.filter(workspace=deployment.workspace_id), Pending.Reason.REQUESTED)
    worker.wake(TASK)


def waiting(deployment: Deployment) -> QuerySet[Pending]:
    return deployment.queue.filter(error="")


def failures(deployment: Deployment | None) -> QuerySet[Pending]:
    return deployment.queue.filter(error__gt="") if deployment else Pending.objects.none()


def pending(workspace: Workspace, deployment: Deployment | None) -> int:
    if not deployment:
        return workspace.feedback.count()
    with connection.cursor() as cursor:  # Every search asks, and the ORM would cost far more.
        sql = "SELECT count(*) FROM search_pending WHERE deployment_id = %s AND error = ''"
        return int(cursor.execute(sql, [deployment.pk]).fetchone()[0])


def model_name(deployment: Deployment | None) -> str:
    return deployment.version.name if deployment else str(settings.DEFAULT_MODEL)


def status(workspace: Workspace, deployment: Deployment | None) -> Status:
    # Counted in this order, a record that arrives meanwhile is never reported as embedded.
    total = workspace.feedback.count()
    left, failed = pending(workspace, deployment), failures(deployment).count()
    total = max(total, left + failed)
    return Status(total, total - left - failed, left, failed, model_name(deployment))
