"""The steps that an admin takes with a model. Each returns a message that says what happened."""

from collections.abc import Mapping
from typing import Any

from django.template.defaultfilters import pluralize
from rest_framework.exceptions import ValidationError

from core.errors import Inadvisable
from search.embed import backlog
from search.encoders.spec import Origin
from search.models import Deployment, ModelVersion
from search.registry import costs, lifecycle


def pause(deployment: Deployment) -> str:
    """Pauses a backfill."""
    lifecycle.pause(deployment)
    return f"{deployment.title} is paused."


def resume(deployment: Deployment, budget: Mapping[str, Any] | None = None) -> str:
    """Carries on with a backfill. `budget` is BudgetSerializer's data."""
    lifecycle.resume(deployment, token_budget(deployment.version, budget or {}))
    return work_left(deployment)


def split(deployment: Deployment) -> str:
    """Queues a hosted model's earlier records to be split into statements."""
    lifecycle.split(deployment)
    return f"The records will be split into statements{_delay(deployment)}."


def embed_again(deployment: Deployment) -> str:
    """Queues all of the workspace's records again."""
    backlog.embed_again(deployment, deployment.workspace.feedback.all())
    count = backlog.waiting(deployment).count()
    return f"{deployment.title} will embed {_records(count)} again{_delay(deployment)}."


def set_threshold(deployment: Deployment, threshold: float | None) -> str:
    """Fixes a model's threshold or, with None, makes it automatic."""
    deployment.change(fixed_threshold=threshold)
    value = "automatic" if threshold is None else f"{threshold:.3f}"
    message = f"The threshold of {deployment.title} is now {value}."
    return message if deployment.is_active else f"{message} It applies once you switch to it."


def remove(deployment: Deployment, confirmed: bool) -> str:
    """Removes a model. Unless that is confirmed, raises Inadvisable with what would be lost."""
    title = deployment.title
    if confirmed or deployment.is_active:  # The model in use is refused without a question.
        lifecycle.remove(deployment)
        return f"{title} has been removed."
    if deployment.version.provider == Origin.TRAINED:
        raise Inadvisable(
            "This model was trained here, and its files and vectors will be deleted for good. "
            "To keep a copy, download it from its training run first. The feedback itself stays."
        )
    raise Inadvisable(
        "Its vectors will be deleted. To use it again, all the feedback would have to be "
        "prepared again. The feedback itself stays."
    )


def work_left(deployment: Deployment) -> str:
    """Says how many records a model has yet to prepare."""
    if count := backlog.waiting(deployment).count():
        return f"{deployment.title} has {_records(count)} to prepare."
    return f"{deployment.title} has no records left to prepare."


def token_budget(version: ModelVersion, options: Mapping[str, Any]) -> int | None:
    """Returns the lower of a hosted model's budgets in dollars and in tokens, as tokens."""
    if not version.is_hosted:
        return None
    limits = [options.get("token_budget")]
    if (dollars := options.get("budget")) is not None:
        if costs.price(version) is None:
            message = "This model's price is not set, so give the budget in tokens."
            raise ValidationError({"budget": [message]})
        limits.append(costs.tokens_for(version, dollars))
    return min((limit for limit in limits if limit is not None), default=None)


def _records(count: int) -> str:
    return f"{count:,} record{pluralize(count)}"


def _delay(deployment: Deployment) -> str:
    """Returns the end of a sentence that says what queued work is waiting for, if anything."""
    if deployment.state == Deployment.State.RETIRED:
        return ", once it is resumed or switched to"
    if deployment.is_paused or deployment.state == Deployment.State.FAILED:
        return ", once it is resumed"
    return ""
