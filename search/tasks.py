"""Celery tasks. Each imports its work when it runs, since those modules send these tasks."""

from functools import partial

from celery import shared_task

from jobs import dispatch
from jobs.locks import unless_busy
from search.encoders.spec import ModelError


@shared_task(throws=(ModelError,))
def embed_backlog(deployment_id: int) -> None:
    """Embeds a deployment's waiting records. `backlog.wake` chooses the queue."""
    from search.embed import runner

    try:
        dispatch.in_turns(embed_backlog, partial(runner.step_if_due, deployment_id))
    except ModelError as error:
        raise embed_backlog.retry(exc=error, countdown=error.retry_seconds) from None


@shared_task(throws=(ModelError,))
def deploy_first_model(workspace_id: int) -> None:
    from search.registry import deployments

    deployments.ensure_if_due(workspace_id)


@shared_task
def index_words() -> None:
    """Adds the records of large writes to the word index."""
    from search.index import words

    dispatch.in_turns(index_words, words.catch_up)


@shared_task
def learn_tones(deployment_id: int) -> None:
    from search.statements import corrections

    step = partial(unless_busy, f"tones-{deployment_id}", partial(corrections.learn, deployment_id))
    dispatch.in_turns(learn_tones, step)


@shared_task
def delete_vectors(workspace_id: int, version_id: int) -> None:
    """Deletes the vectors of a model that a workspace has removed."""
    from search.registry import lifecycle

    step = partial(lifecycle.delete_some_vectors, workspace_id, version_id)
    dispatch.in_turns(delete_vectors, step)


@shared_task(max_retries=0)
def sweep() -> None:
    """Sends a task for each backlog, each workspace with no model, and each corrected tone."""
    from search.embed import backlog, runner
    from search.models import Unindexed
    from search.registry import deployments
    from search.statements import corrections

    if Unindexed.objects.exists():
        dispatch.enqueue(index_words)
    for pk in deployments.workspaces_without().values_list("id", flat=True):
        dispatch.enqueue(deploy_first_model, pk)
    for deployment in runner.due():
        backlog.wake(deployment)
    for pk in corrections.unlearned().values_list("id", flat=True):
        dispatch.enqueue(learn_tones, pk)


@shared_task(max_retries=0)
def unload_models() -> None:
    from search.registry import deployments

    deployments.unload_unused_models()


@shared_task
def save_indexes() -> None:
    from search.index import spaces

    spaces.save_large()


@shared_task
def scrub() -> None:
    from search.index import scrubber

    scrubber.run_if_needed()


@shared_task
def tidy() -> None:
    from search.index import followers
    from search.registry import lifecycle

    for workspace_id, version_id in lifecycle.unused_vectors():
        dispatch.enqueue(delete_vectors, workspace_id, version_id)
    followers.tidy()
