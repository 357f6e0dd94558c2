"""Finds the model that a workspace uses, and chooses its first."""

import logging
from contextlib import suppress

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from core import shared_cache
from core.database import writing
from core.sql import raw_get, raw_one
from feedback import languages
from feedback.models import NOT_ENGLISH, Feedback, Import
from search.embed import backlog
from search.encoders import catalogue
from search.encoders.spec import ModelError
from search.models import Deployment, ModelVersion, Pending
from search.registry import encoder_cache, model_versions
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

FIRST_MODEL_ERROR = "first-model-error"

# Of the records whose language is known, this share outweighs what English would lose.
SUBSTANTIAL = 0.2
# And of all the records, since most short ones have no known language.
NOTICEABLE = 0.05


def active(workspace: Workspace) -> Deployment | None:
    """Returns the deployment that answers a workspace's searches, if there is one."""
    if deployment := raw_one(Deployment, "workspace_id = %s AND state = 'active'", workspace.pk):
        deployment.version = raw_get(ModelVersion, deployment.version_id)
    return deployment


def default_version() -> ModelVersion:
    return model_versions.pinned(model_versions.default_name())


def ensure(workspace: Workspace) -> Deployment:
    """Returns the active deployment, making one if need be.

    Ingest never waits for this, since it may mean a download.
    """
    if deployment := active(workspace):
        return deployment
    version = _first_version(workspace)
    with writing(workspace.pk):
        if not (deployment := active(workspace)):
            deployment, _ = deploy(workspace, version)
            deployment.change(
                state=Deployment.State.ACTIVE, is_paused=False, activated_at=timezone.now()
            )
            backlog.wake(deployment)
    return deployment


def ensure_if_due(workspace_id: int) -> None:
    """Gives a workspace its first model, if it has feedback and no import is under way."""
    if workspace := workspaces_without().filter(pk=workspace_id).first():
        try:
            ensure(workspace)
        except ModelError as error:
            if error.__cause__:  # Without a cause, it repeats a failure that has been reported.
                logger.warning("%s", error)
                shared_cache.write(FIRST_MODEL_ERROR, str(error), error.retry_seconds + 60)
                raise


def first_model_error() -> str:
    """Returns why the first model could not be had lately, in this process or in a worker."""
    if error := encoder_cache.last_failure(model_versions.default_name()):
        return error
    return str(shared_cache.read(FIRST_MODEL_ERROR, default="", if_away=""))


def deploy(workspace: Workspace, version: ModelVersion) -> tuple[Deployment, bool]:
    """Returns a version's deployment, and whether it is new. A new one has every record queued."""
    with writing(workspace.pk):
        deployment, created = workspace.deployments.get_or_create(version=version)
        if created:
            backlog.add(deployment, workspace.feedback.all(), Pending.Reason.BACKFILL)
    return deployment, created


def workspaces_without() -> QuerySet[Workspace]:
    """Returns the workspaces that are due their first model.

    A first import may finish before that, because its last rows may be in another language.
    """
    filled = Exists(Feedback.objects.filter(workspace=OuterRef("pk")))
    importing = Exists(Import.objects.unfinished().filter(workspace=OuterRef("pk")))
    waiting = Workspace.objects.filter(filled, ~importing)
    return waiting.exclude(deployments__state=Deployment.State.ACTIVE)


def unload_unused_models() -> None:
    """Frees the memory of the models that no workspace keeps up to date."""
    unused = ModelVersion.objects.exclude(deployments__state__in=backlog.KEPT_CURRENT)
    for_tone = Deployment.objects.exclude(tone_version=None).values("tone_version")
    encoder_cache.forget(
        unused.exclude(name=model_versions.default_name()).exclude(pk__in=for_tone)
    )


def unread(deployment: Deployment | None) -> int:
    """Counts the records in another language, if the model reads English alone."""
    if not deployment or deployment.version.languages != languages.ENGLISH:
        return 0
    return Feedback.objects.filter(NOT_ENGLISH, workspace=deployment.workspace_id).count()


def is_multilingual(workspace: Workspace) -> bool:
    """Whether enough of a workspace is in other languages to call for a multilingual model."""
    foreign = workspace.feedback.filter(NOT_ENGLISH).count()
    english = workspace.feedback.filter(detected_language=languages.ENGLISH).count()
    substantial = foreign > english or foreign >= max(5, SUBSTANTIAL * (foreign + english))
    return substantial and foreign >= NOTICEABLE * workspace.feedback.count()


def _first_version(workspace: Workspace) -> ModelVersion:
    if not settings.FIRST_MODEL and is_multilingual(workspace):
        with suppress(ModelError):  # The search page will then offer it.
            return model_versions.pinned(catalogue.MULTILINGUAL)
    return default_version()
