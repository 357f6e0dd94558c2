"""Full-text look-ups within one workspace. A phrase is never read as syntax."""

from collections.abc import Sequence
from typing import Protocol

from django.db.models.expressions import RawSQL

from search.encoders.spec import Ids
from search.index.postgres import words as postgres
from search.index.sqlite import words as sqlite
from workspaces.database import IS_POSTGRES

# A word this common says little about a record, however much commoner it is.
COUNT_CAP = 1_000


class Words(Protocol):
    def containing(self, workspace_id: int, phrases: Sequence[str], best_first: bool) -> Ids: ...
    def counts(self, workspace_id: int, phrases: Sequence[str], cap: int) -> dict[str, int]: ...
    def containing_all(self, phrases: Sequence[str]) -> RawSQL: ...


_words: Words = postgres if IS_POSTGRES else sqlite


def containing(workspace_id: int, phrases: Sequence[str], best_first: bool = False) -> Ids:
    """The records that hold any of the phrases. `best_first` puts rare ones, and many, first."""
    return _words.containing(workspace_id, phrases, best_first)


def counts(workspace_id: int, phrases: Sequence[str]) -> dict[str, int]:
    """How many records hold each phrase, up to COUNT_CAP."""
    return _words.counts(workspace_id, phrases, COUNT_CAP)


def containing_all(phrases: Sequence[str]) -> RawSQL:
    """A subquery over every workspace, for a queryset that is scoped already."""
    return _words.containing_all(phrases)
