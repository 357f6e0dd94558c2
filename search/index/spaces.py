"""A deployment's vectors, for the length of one request or task."""

from functools import cached_property

from search.index import counters, followers
from search.index.compact_index import Contents
from search.models import Deployment


class Space:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.size, self.turnover = counters.of_space(deployment)

    @cached_property
    def contents(self) -> Contents:
        return followers.of(self.deployment).current(self.turnover)

    def maintain(self) -> None:
        """Saves a large index, so that a restart is quick. Searches go on meanwhile."""
        if self.size >= followers.SAVED_FROM:
            followers.of(self.deployment).save()
