"""A deployment's vectors, for the length of one request or task."""

import logging

from django.utils.functional import cached_property

from jobs.locks import unless_busy
from search.index import counters, followers
from search.index.quantized_index import Contents
from search.models import Deployment

logger = logging.getLogger(__name__)


class Space:
    def __init__(self, deployment: Deployment, counts: tuple[int, int] | None = None) -> None:
        self.deployment = deployment
        self.size, self.turnover = counts or counters.space_counts(deployment)

    @cached_property
    def contents(self) -> Contents:
        return followers.follower_for(self.deployment).current(self.turnover)

    def maintain(self) -> None:
        """Save the index if it is large, so that a restart is quick. Searches go on meanwhile."""
        if self.size >= followers.SAVED_FROM:
            followers.follower_for(self.deployment).save()


def active() -> list[Space]:
    """Return the space of each workspace's model in use."""
    counts = counters.all_space_counts()
    in_use = Deployment.objects.filter(state=Deployment.State.ACTIVE).defer("calibration")
    return [
        Space(each, counts.get((each.workspace_id, each.version_id), (0, 0))) for each in in_use
    ]


def save_large() -> None:
    """Save each active index that is large enough to need it."""
    for space in active():
        if space.size >= followers.SAVED_FROM:
            try:
                unless_busy(f"maintaining-{space.deployment.pk}", space.maintain)
            except Exception:  # The other workspaces still get theirs.
                logger.exception("The index of deployment %s was not saved.", space.deployment.pk)
