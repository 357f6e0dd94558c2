"""One HNSW index for each model in each workspace, built while searches and writes go on."""

from django.db import connection

from jobs.locks import exclusive, if_free
from search.models import Deployment
from workspaces.raw import fetch

# pgvector's limit. A wider vector is indexed by its start, and then scored in full.
WIDEST = 4_000
PREFIX = "vector_graph_"
# Two indexes of one table cannot be built or dropped at once.
LOCK = "graphs"


def condition(deployment: Deployment) -> str:
    """A query has to repeat this and `indexed` to the letter, or the index is not used."""
    return f"workspace_id = {deployment.workspace_id:d} AND version_id = {deployment.version_id:d}"


def indexed(deployment: Deployment, vector: str = "vector") -> str:
    if (dimension := deployment.version.dimension) > WIDEST:
        return f"(subvector({vector}, 1, {WIDEST})::halfvec({WIDEST}))"
    return f"({vector}::halfvec({dimension}))"


def ensure(deployment: Deployment) -> None:
    """With pgvector's default of 16 links, no breadth of search reaches a recall of 0.99."""
    name = _name(deployment)
    if _existing().get(name):
        return
    with exclusive(LOCK):
        if not _existing().get(name):
            _change("DROP", f"IF EXISTS {name}")  # What an interrupted build has left.
            _change(
                "CREATE",
                f"""{name} ON search_vector USING hnsw ({indexed(deployment)} halfvec_ip_ops)
                WITH (m = 32, ef_construction = 200) WHERE {condition(deployment)}""",
            )
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE search_vector")


def tidy() -> None:
    with if_free(LOCK) as held:
        for name in set(_existing()) - set(map(_name, Deployment.objects.all())) if held else []:
            _change("DROP", name)


def _name(deployment: Deployment) -> str:
    return f"{PREFIX}{deployment.workspace_id}_{deployment.version_id}"


def _existing() -> dict[str, bool]:
    """Whether each is whole."""
    sql = """SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid = 'search_vector'::regclass AND starts_with(relname, %s)"""
    return dict(fetch(sql, [PREFIX]))


def _change(verb: str, rest: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"{verb} INDEX {'' if connection.in_atomic_block else 'CONCURRENTLY'} {rest}"
        )
