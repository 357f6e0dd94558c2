"""Checks and adds a model, in the same way for the page, the API and the command line."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from rest_framework.exceptions import ValidationError

from modeladmin import steps
from search.embed import backlog
from search.encoders.spec import ModelError, Settings
from search.models import Deployment, ModelVersion
from search.registry import costs, lifecycle, model_versions
from workspaces.models import Workspace


@dataclass(frozen=True)
class Candidate:
    """A model that has been checked, and what adding it to a workspace would take."""

    version: ModelVersion
    estimate: costs.Estimate
    licence_doubt: str
    deployment: Deployment | None  # If the workspace has this version already.

    @property
    def is_added(self) -> bool:
        """Whether the workspace has it in use or ready, so that adding it would change nothing."""
        deployment = self.deployment
        if not deployment:
            return False
        is_ready = deployment.state == Deployment.State.READY and not deployment.is_paused
        return deployment.is_active or is_ready

    @property
    def notice(self) -> str:
        """What to say of a model that the workspace has already, or else nothing."""
        if not self.deployment:
            return ""
        title = self.deployment.title
        if self.deployment.is_active:
            return f"{title} is already in use, so there is nothing to add."
        if self.is_added:
            return f"{title} has already been added, and is ready."
        return f"{title} has already been added. Only the records that it lacks are prepared."


def check(workspace: Workspace, options: Mapping[str, Any], any_folder: bool = False) -> Candidate:
    """Downloads and probes the model that CandidateSerializer's `options` name.

    None of the workspace's feedback is sent anywhere.
    """
    settings = Settings(**{field.name: options.get(field.name) for field in fields(Settings)})
    try:
        version = model_versions.register(options["model"], settings, any_folder)
    except ModelError as error:
        raise ValidationError({"model": [str(error)]}) from None
    estimate = costs.estimate(workspace, version)
    if deployment := workspace.deployments.filter(version=version).first():
        estimate = _remaining(estimate, deployment)
    return Candidate(version, estimate, model_versions.licence_doubt(version), deployment)


def add(
    workspace: Workspace, candidate: Candidate, options: Mapping[str, Any]
) -> tuple[Deployment, str]:
    """Starts or resumes the candidate's backfill. Returns its deployment, and what happened."""
    if candidate.licence_doubt and not options["accept_licence"] and not candidate.is_added:
        message = f"{candidate.licence_doubt} Confirm that you may use it."
        raise ValidationError({"accept_licence": [message]})
    budget = steps.token_budget(candidate.version, options)
    deployment = lifecycle.add(
        workspace, candidate.version, budget, candidate.estimate.token_budget
    )
    return deployment, candidate.notice if candidate.is_added else steps.work_left(deployment)


def _remaining(estimate: costs.Estimate, deployment: Deployment) -> costs.Estimate:
    """Scales an estimate for the whole workspace down to the records that a deployment lacks."""
    records = backlog.waiting(deployment).count()
    if estimate.tokens is None:
        return replace(estimate, records=records)
    tokens = round(estimate.tokens * records / max(estimate.records, 1))
    cost = costs.dollars(deployment.version, tokens)
    return replace(estimate, records=records, tokens=tokens, cost=cost)
