"""Which records wait for a vector.

Every deployment's queue is kept, even while it does no work, so a rollback knows what has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from core.database import writing
from core.ids import from_queryset, subquery
from core.sql import fetch
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from jobs import dispatch
from jobs.queues import Queue
from search import tasks
from search.index import counters
from search.models import Deployment, Embedding, Pending
from search.registry import model_versions
from workspaces.models import Workspace

CANDIDATES = [Deployment.State.BUILDING, Deployment.State.READY]
KEPT_CURRENT = [*CANDIDATES, Deployment.State.ACTIVE]
# For a query of deployments: those with records to embed.
HAS_WAITING = Q(Exists(Pending.objects.filter(deployment=OuterRef("pk"), error="")))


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
        if deployment.state in KEPT_CURRENT:
            wake(deployment)
    if not any(deployment.is_active for deployment in deployed):
        dispatch.enqueue(tasks.deploy_first_model, workspace_id)


def on_import_ended(workspace_id: int, **_: Any) -> None:
    """Has the workspace's first model chosen, which waits for its first import."""
    dispatch.enqueue(tasks.deploy_first_model, workspace_id)


def wake(deployment: Deployment) -> None:
    """Sends the task that embeds a backlog. New feedback waits for no backfill or provider."""
    if deployment.version.is_hosted:
        queue = Queue.HOSTED
    elif deployment.is_active:
        queue = Queue.EMBEDDING
    else:
        queue = Queue.BACKFILL
    dispatch.enqueue(tasks.embed_backlog, deployment.pk, queue=queue)


def add(deployment: Deployment, records: QuerySet[Feedback], reason: Pending.Reason) -> None:
    """Queues the records afresh. A replaced row has a new id, which voids any batch in flight."""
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
    """Queues records that have vectors. The old ones stay searchable until they are replaced."""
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
    """Counts the pending records, and those with an attachment that is about to be read."""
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
    total = Facts.of(workspace.pk).size
    count = unsearchable if not deployment or deployment.is_active else pending
    left, failed = count(workspace, deployment), failures(deployment).count()
    total = max(total, pending(workspace, deployment) + failed)
    left = min(left, total - failed)
    return Status(total, total - left - failed, left, failed, model_name(deployment))
