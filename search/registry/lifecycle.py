"""The steps from one model to another: add, pause, resume, switch and remove."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from core.database import writing
from core.errors import Inadvisable, Refused
from feedback.models import Feedback
from jobs import dispatch
from search import tasks
from search.embed import backlog, embedder
from search.encoders.spec import ModelError
from search.index import counters, spaces
from search.models import Deployment, Embedding, ModelVersion, Pending
from search.query import calibration
from search.registry import deployments, encoder_cache
from workspaces.models import Workspace

State = Deployment.State
# A switch embeds this many waiting records itself. More than that are left to the worker.
CATCH_UP_LIMIT = 2_000
REMOVED_AT_ONCE = 2_000


def add(
    workspace: Workspace,
    version: ModelVersion,
    token_budget: int | None = None,
    first_budget: int | None = None,
) -> Deployment:
    """Starts a backfill, or carries on with the one that this version has."""
    with writing(workspace.pk):
        deployment, created = deployments.deploy(workspace, version)
        resume(deployment, first_budget if created and token_budget is None else token_budget)
    return deployment


def pause(deployment: Deployment) -> None:
    """Pauses a model that is being prepared or is ready."""
    if not deployment.change(*backlog.CANDIDATES, is_paused=True):
        raise Refused("Only a model that is being prepared, or is ready, can be paused.")


@transaction.atomic
def resume(deployment: Deployment, token_budget: int | None = None) -> None:
    """Carries on with a backfill.

    It also brings a retired model up to date, and tries a failed one again.
    """
    budget = {} if token_budget is None else {"token_budget": token_budget}
    deployment.change(State.RETIRED, State.FAILED, state=State.BUILDING)
    deployment.change(is_paused=False, error="", retry_at=None, **budget)
    if not backlog.waiting(deployment).exists():
        deployment.change(State.BUILDING, state=State.READY)
    backlog.wake(deployment)


def split(deployment: Deployment) -> None:
    """Queues the records that a hosted model has only as wholes, to be split into statements."""
    with writing(deployment.workspace_id):
        if not Deployment.objects.filter(pk=deployment.pk, awaits_splitting=True).exists():
            raise Refused("This model's records have been split into statements already.")
        unsplit = deployment.embeddings().filter(tone=None).values("feedback")
        records = Feedback.objects.filter(pk__in=unsplit).exclude(pending__deployment=deployment)
        backlog.add(deployment, records, Pending.Reason.SPLITTING)
        deployment.change(awaits_splitting=False)
        backlog.wake(deployment)


def is_rollback(deployment: Deployment, current: Deployment | None) -> bool:
    """Whether a deployment has been in use, and is older than the current one."""
    return bool(current and deployment.activated_at and deployment.pk < current.pk)


def previous(workspace: Workspace) -> Deployment | None:
    """Returns the deployment that was in use last before the active one."""
    earlier = workspace.deployments.exclude(activated_at=None).exclude(state=State.ACTIVE)
    return earlier.order_by("activated_at").last()


def catch_up(deployment: Deployment) -> None:
    """Makes a model ready for searches, or raises Refused with the reason that it is not."""
    if deployment.state == State.FAILED:
        raise Refused(deployment.error)
    left = backlog.waiting(deployment).count()
    if deployment.state == State.RETIRED and left > CATCH_UP_LIMIT:
        resume(deployment)
    if deployment.state == State.BUILDING or left > CATCH_UP_LIMIT:
        raise _incomplete(deployment)
    try:
        while left > 0 and (embedded := embedder.embed_batch(deployment)):
            left -= embedded
        # Loaded and measured now, so that the first search after the switch is as quick as any.
        encoder_cache.encoder(deployment.version).query("hello")
        spaces.Space(deployment).maintain()
        calibration.refresh(deployment)
    except ModelError as error:
        raise Refused(str(error)) from error


def switch(deployment: Deployment, force: bool = False) -> None:
    """Makes a deployment the active one.

    Unless forced, no record that could be found before the switch is missing after it.
    """
    for _ in range(10):  # The active model may get to a new record first.
        catch_up(deployment)
        with writing(deployment.workspace_id):
            if _switched(deployment, force):
                return
    raise _incomplete(deployment)


def _switched(deployment: Deployment, force: bool) -> bool:
    """Switches, or returns False if the deployment has records to embed first."""
    current = deployments.active(deployment.workspace)
    if current and current.pk != deployment.pk:
        lost = _lost(deployment, current)
        if lost.filter(error="").exists():
            return False
        if not force and (count := lost.count()):
            raise Inadvisable(
                f"{deployment.version.title} could not embed {count:,} of the records that can be "
                "found now. After a switch they would not be found."
            )
        current.change(state=State.RETIRED)
    if not deployment.change(State.READY, State.RETIRED, State.ACTIVE, state=State.ACTIVE):
        raise Refused("This model has just been removed, or has failed.")
    deployment.change(activated_at=timezone.now(), token_budget=None)
    resume(deployment)
    return True


def _lost(deployment: Deployment, current: Deployment) -> QuerySet[Pending]:
    """Returns the queued records that only the current model has vectors for."""

    def embedded_by(version: int) -> Exists:
        return Exists(Embedding.objects.filter(feedback=OuterRef("feedback"), version=version))

    return deployment.queue.filter(
        embedded_by(current.version_id), ~embedded_by(deployment.version_id)
    )


def _incomplete(deployment: Deployment) -> Refused:
    left = backlog.waiting(deployment).count()
    state = "is paused" if deployment.is_paused else "is still being prepared"
    return Refused(f"{deployment.version.title} {state}. Records left: {left:,}.")


def remove(deployment: Deployment) -> None:
    """Removes a model that is not in use. The worker then deletes its vectors."""
    row = Deployment.objects.filter(pk=deployment.pk)
    with writing(deployment.workspace_id):
        if row.filter(state=State.ACTIVE).exists():
            raise Refused("The model in use cannot be removed. Switch to another one first.")
        row.delete()
    dispatch.enqueue(tasks.delete_vectors, deployment.workspace_id, deployment.version_id)


def unused_vectors() -> set[tuple[int, int]]:
    """Returns the workspace and version of each set of vectors whose deployment is gone."""
    stored = {space for space, (size, _) in counters.all_space_counts().items() if size}
    return stored - set(Deployment.objects.values_list("workspace", "version"))


def delete_some_vectors(workspace_id: int, version_id: int) -> bool:
    """Deletes a batch of a removed model's vectors. False if there are none."""
    space = {"workspace": workspace_id, "version": version_id}
    with writing(workspace_id):
        if Deployment.objects.filter(**space).exists():
            return False
        # Whole records, in case the version is added again and takes up what is left.
        some = Embedding.objects.filter(**space)[:REMOVED_AT_ONCE]
        records = list(some.values_list("feedback", flat=True))
        return bool(Embedding.objects.filter(feedback__in=records, version=version_id).delete()[0])
