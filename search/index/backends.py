"""What the index needs from each database, and the choice between `sqlite` and `postgres`."""

from typing import NamedTuple, Protocol

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models.expressions import RawSQL

from core.arrays import Ids
from core.database import choose
from search.index.postgres import schema as postgres_schema
from search.index.postgres import words as postgres_words
from search.index.sqlite import schema as sqlite_schema
from search.index.sqlite import words as sqlite_words

Phrase = list[str]
Document = tuple[int, int, Phrase]  # A record, its workspace and its terms.


class Words(Protocol):
    def store(self, target: BaseDatabaseWrapper, rows: list[Document]) -> None:
        """Index the documents, replacing what the index holds for their records."""

    def containing(self, workspace_id: int, phrases: list[Phrase]) -> Ids:
        """Return the records that hold any of the phrases."""

    def is_held(self, workspace_id: int, phrase: Phrase) -> bool:
        """Return whether any record holds the phrase."""

    def containing_all(self, phrases: list[Phrase]) -> RawSQL:
        """Return a subquery for the records, of any workspace, that hold all the phrases."""

    def purge_deleted(self) -> bool:
        """Remove the traces of deleted words from storage, and return whether that finished."""

    def is_quick_to_purge(self) -> bool:
        """Return whether a request can afford to wait for `purge_deleted`."""


class Schema(Protocol):
    # The statements that create each table or index, by its name.
    RELATIONS: dict[str, list[str]]
    # Statements that catch up with writes made while the triggers were missing.
    REPAIRS: list[str]
    RANDOM: str  # SQL for a large random integer.

    def triggers(self, stamped: list[str]) -> dict[str, str]:
        """Return the SQL that creates each trigger, by its name.

        Among them are those that stamp the blocks of these tables, for `feedback.extracts`.
        """

    def relation_names(self, cursor: CursorWrapper) -> set[str]:
        """Return the names of the database's tables and indexes."""

    def installed_triggers(self, cursor: CursorWrapper) -> dict[str, str | None]:
        """Return every trigger's SQL by name, or None where `create_trigger` did not make it."""

    def create_trigger(self, cursor: CursorWrapper, name: str, sql: str) -> None:
        """Create one of `triggers`, marked as Embedsite's own."""

    def drop_trigger(self, cursor: CursorWrapper, name: str) -> None:
        """Drop an installed trigger, with whatever was created for it."""


class Backend(NamedTuple):
    words: Words
    schema: Schema


SQLITE = Backend(sqlite_words, sqlite_schema)
POSTGRES = Backend(postgres_words, postgres_schema)


def backend(target: BaseDatabaseWrapper = connection) -> Backend:
    """Return the index's modules for the target's kind of database."""
    return choose(sqlite=SQLITE, postgres=POSTGRES, target=target)
