"""The vector index that goes with the database in use."""

from search.index.postgres import graphs, vectors
from search.index.postgres.space import PostgresSpace
from search.index.scan import Space
from search.index.sqlite import following
from search.index.sqlite.space import EmbeddedSpace
from search.models import Deployment
from workspaces.database import IS_POSTGRES


def of(deployment: Deployment) -> Space:
    return (PostgresSpace if IS_POSTGRES else EmbeddedSpace)(deployment)


def note_stored(deployment: Deployment, records: list[int]) -> None:
    """Call it in the transaction that stored their embeddings."""
    if IS_POSTGRES:
        vectors.add(deployment, records)


def tidy() -> None:
    """Drops the indexes of models that are gone."""
    (graphs.tidy if IS_POSTGRES else following.tidy)()
