"""Which model a workspace uses."""

from dataclasses import asdict

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from feedback.models import Feedback
from search import backlog, loaded
from search.models import Deployment, ModelVersion, Pending
from workspaces.models import Workspace
from workspaces.raw import raw_get, raw_one


def active(workspace: Workspace) -> Deployment | None:
    sql = "SELECT * FROM search_deployment WHERE workspace_id = %s AND state = 'active'"
    if deployment := raw_one(Deployment, sql, workspace.pk):
        deployment.version = raw_get(ModelVersion, deployment.version_id)
    return deployment


def register(name: str) -> ModelVersion:
    """The first use of a name downloads the model and pins its revision."""
    if version := ModelVersion.objects.filter(name=name).last():
        return version
    spec = loaded.probe(name)
    with transaction.atomic():
        return ModelVersion.objects.get_or_create(**asdict(spec))[0]


def default_version() -> ModelVersion:
    return register(settings.DEFAULT_MODEL)


def ensure(workspace: Workspace) -> Deployment:
    """The active deployment. Ingest never waits for this, since it may mean a download."""
    if deployment := active(workspace):
        return deployment
    version = default_version()
    with transaction.atomic():
        deployment, created = workspace.deployments.get_or_create(
            state=Deployment.State.ACTIVE, defaults={"version": version}
        )
        if created:
            backlog.add(deployment, workspace.feedback.all(), Pending.Reason.BACKFILL)
    return deployment


def workspaces_without() -> QuerySet[Workspace]:
    filled = Exists(Feedback.objects.filter(workspace=OuterRef("pk")))
    return Workspace.objects.filter(filled).exclude(deployments__state=Deployment.State.ACTIVE)
