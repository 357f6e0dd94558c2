"""Counts that every search needs. Triggers keep them, since counting a million rows is slow."""

from search.models import Deployment
from workspaces.raw import fetch

# Each count has a few rows, its shards, so that workers do not wait for each other.
TABLES = [
    """CREATE TABLE search_space (workspace_id bigint, version_id bigint, shard int,
        parts bigint, turnover bigint, PRIMARY KEY (workspace_id, version_id, shard))""",
    """INSERT INTO search_space SELECT workspace_id, version_id, 0, count(*), 0
        FROM search_embedding GROUP BY 1, 2""",
    """CREATE TABLE search_queue (deployment_id bigint, shard int, waiting bigint,
        PRIMARY KEY (deployment_id, shard))""",
    """INSERT INTO search_queue SELECT deployment_id, 0, count(*)
        FROM search_pending WHERE error = '' GROUP BY 1""",
]
ADD_TO_SPACE = """ON CONFLICT (workspace_id, version_id, shard) DO UPDATE SET
    parts = search_space.parts + excluded.parts,
    turnover = search_space.turnover + excluded.turnover"""
ADD_TO_QUEUE = """ON CONFLICT (deployment_id, shard) DO UPDATE SET
    waiting = search_queue.waiting + excluded.waiting"""


def of_space(deployment: Deployment) -> tuple[int, int]:
    """How many parts it has, and how many have ever been added or removed."""
    [(parts, turnover)] = fetch(
        """SELECT sum(parts), sum(turnover) FROM search_space
        WHERE workspace_id = %s AND version_id = %s""",
        [deployment.workspace_id, deployment.version_id],
    )
    return int(parts or 0), int(turnover or 0)


def waiting(deployment: Deployment) -> int:
    sql = "SELECT sum(waiting) FROM search_queue WHERE deployment_id = %s"
    return int(fetch(sql, [deployment.pk])[0][0] or 0)
