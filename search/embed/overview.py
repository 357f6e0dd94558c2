"""Embedding, on the page of background work."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import pluralize
from django.urls import reverse

from feedback.models import Feedback
from jobs.overview import Entry, Source, Status
from search.embed import backlog, claims
from search.models import Deployment, Pending
from search.registry import deployments, lifecycle
from workspaces.models import Workspace

State = Deployment.State


class Backlogs(Source):
    """The models that have records to embed, or that have stopped working."""

    def entries(self, workspaces: QuerySet[Workspace]) -> Iterator[Entry]:
        for deployment in _deployments(workspaces).filter(backlog.HAS_WAITING | ~Q(error="")):
            status = backlog.status(deployment.workspace, deployment)
            yield Entry(
                deployment.workspace,
                deployment.pk,
                _status(deployment),
                f"Embedding with {deployment.title}",
                url=reverse("models", args=[deployment.workspace.slug]),
                note=deployment.error or ("It is paused." if deployment.is_paused else ""),
                done=status.embedded,
                total=status.total,
                next_try_at=deployment.retry_at if _goes_on(deployment) else None,
                can_retry=bool(deployment.error) and not deployment.is_paused,
            )
        for workspace in deployments.workspaces_without().filter(pk__in=workspaces):
            error = deployments.first_model_error()
            status_now = Status.FAILED if error else Status.WAITING
            yield Entry(workspace, 0, status_now, "Getting the first model ready", note=error)

    def retry(self, workspace: Workspace, pk: int) -> None:
        lifecycle.resume(get_object_or_404(_deployments([workspace]), pk=pk))


class FailedRecords(Source):
    """The records that a model could not embed."""

    def entries(self, workspaces: QuerySet[Workspace]) -> Iterator[Entry]:
        failed = Exists(Pending.objects.filter(deployment=OuterRef("pk"), error__gt=""))
        for deployment in _deployments(workspaces).filter(failed):
            count = backlog.failures(deployment).count()
            page = reverse("failures", args=[deployment.workspace.slug])
            yield Entry(
                deployment.workspace,
                deployment.pk,
                Status.FAILED,
                f"{count:,} record{pluralize(count)} that {deployment.title} could not embed",
                url=f"{page}?model={deployment.pk}",
                can_retry=True,
            )

    def retry(self, workspace: Workspace, pk: int) -> None:
        deployment = get_object_or_404(_deployments([workspace]), pk=pk)
        failed = backlog.failures(deployment).values("feedback")
        backlog.embed_again(deployment, Feedback.objects.filter(pk__in=failed))


def _deployments(workspaces: QuerySet[Workspace] | list[Workspace]) -> QuerySet[Deployment]:
    own = Deployment.objects.filter(workspace__in=workspaces).exclude(state=State.RETIRED)
    return own.select_related("workspace", "version").order_by("id")


def _status(deployment: Deployment) -> Status:
    if deployment.error:
        return Status.FAILED
    return Status.RUNNING if claims.are_held(deployment) else Status.WAITING


def _goes_on(deployment: Deployment) -> bool:
    return deployment.state != State.FAILED and not deployment.is_paused
