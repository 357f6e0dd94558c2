"""Summarises models and their progress for the page, the API, the admin and the command line."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.functional import cached_property

from search.embed import backlog
from search.encoders import folders
from search.models import Deployment, ModelVersion
from search.registry import costs, deployments, lifecycle
from workspaces.models import Workspace

State = Deployment.State
AWAITS_SPLITTING = (
    "This model has read the earlier records as wholes, so it cannot tell their complaints from "
    "their praise. Splitting them into statements takes up to about {:,} tokens ({})."
)
FOLDER_CHANGED = (
    "The folder has changed since this model was added. It still runs from a copy of the old "
    "files. To use the new ones, add the folder again."
)


class Use(NamedTuple):
    """One use of a model version, and the page on which it is managed."""

    url: str
    workspace: Workspace
    role: str


@dataclass(frozen=True)
class DeploymentSummary:
    """A deployment with its progress, cost and notices."""

    deployment: Deployment
    status: backlog.Status
    is_rollback: bool

    @property
    def in_words(self) -> str:
        return "Paused" if self.deployment.is_paused else self.deployment.state_in_words

    @property
    def is_moving(self) -> bool:
        deployment = self.deployment
        working = deployment.state in backlog.KEPT_CURRENT and not deployment.is_paused
        return working and (self.status.pending > 0 or deployment.state == State.BUILDING)

    @property
    def seconds_left(self) -> int | None:
        pace = self.deployment.records_a_second
        known = self.is_moving and pace and not self.deployment.error
        return round(self.status.pending / pace) if known else None

    @property
    def time_left(self) -> str:
        if (seconds := self.seconds_left) is None:
            return ""
        if seconds < 90:
            return "about a minute" if seconds >= 45 else "less than a minute"
        minutes = round(seconds / 60)
        return f"about {minutes} minutes" if minutes < 120 else f"about {round(minutes / 60)} hours"

    @property
    def cost(self) -> float | None:
        return costs.dollars(self.deployment.version, self.deployment.tokens)

    @cached_property
    def splitting(self) -> costs.Estimate | None:
        """The estimate for splitting the records into statements, if an admin has yet to agree."""
        deployment = self.deployment
        is_due = deployment.awaits_splitting
        return costs.estimate(deployment.workspace, deployment.version) if is_due else None

    @property
    def notice(self) -> str:
        if estimate := self.splitting:
            return AWAITS_SPLITTING.format(estimate.tokens, costs.format_cost(estimate.cost))
        return FOLDER_CHANGED if folders.has_changed(self.deployment.version.spec) else ""


def summarise(deployment: Deployment) -> DeploymentSummary:
    """Returns the summary of one deployment."""
    workspace = deployment.workspace
    rollback = lifecycle.is_rollback(deployment, deployments.active(workspace))
    return DeploymentSummary(deployment, backlog.status(workspace, deployment), rollback)


def summarise_all(workspace: Workspace) -> list[DeploymentSummary]:
    """Returns a summary of each of a workspace's models: the one in use, then the newest."""
    deployed = workspace.deployments.select_related("version")
    return [summarise(each) for each in sorted(deployed, key=lambda d: (not d.is_active, -d.pk))]


def uses(version: ModelVersion, workspaces: QuerySet[Workspace]) -> list[Use]:
    """Returns the uses of a version in these workspaces: for search, for tone and for pictures."""

    def use(page: str, workspace: Workspace, role: str) -> Use:
        return Use(reverse(page, args=[workspace.slug]), workspace, role)

    deployed = Deployment.objects.filter(workspace__in=workspaces).select_related("workspace")
    found = [
        use("models", each.workspace, each.state_in_words)
        for each in deployed.filter(version=version)
    ]
    found += [
        use("models", each.workspace, f"Reads tone for {each.title}")
        for each in deployed.filter(tone_version=version)
    ]
    found += [
        use("picture-models", workspace, "For pictures")
        for workspace in workspaces.filter(picture_models__version=version)
    ]
    return sorted(found, key=lambda each: each.workspace.name)
