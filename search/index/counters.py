"""Counts that every search needs. Triggers keep them, since counting a million rows is slow."""

import numpy as np
from django.db import connection

from core.arrays import Ids
from core.sql import fetch
from search.models import Deployment

# Each count has a few rows, its shards, so that workers do not wait for each other.
_SIZES = [
    """CREATE TABLE search_space (workspace_id bigint, version_id bigint, shard int,
        parts bigint, turnover bigint, PRIMARY KEY (workspace_id, version_id, shard))""",
    """INSERT INTO search_space SELECT workspace_id, version_id, 0, count(*), 0
        FROM search_embedding GROUP BY 1, 2""",
    """CREATE TABLE search_queue (deployment_id bigint, shard int, waiting bigint,
        PRIMARY KEY (deployment_id, shard))""",
    """INSERT INTO search_queue SELECT deployment_id, 0, count(*)
        FROM search_pending WHERE error = '' GROUP BY 1""",
]
# These have no shards: a writer holds the row until it commits, so the counts rise in that order.
_CHANGES = [
    "CREATE TABLE search_changes (workspace_id bigint PRIMARY KEY, removals bigint)",
    """CREATE TABLE search_removed (workspace_id bigint, serial bigint, embedding_id bigint,
        PRIMARY KEY (workspace_id, serial))""",
]
TABLES = {"search_space": _SIZES, "search_changes": _CHANGES}
REMOVALS_KEPT = 100_000
ADD_TO_CHANGES = """ON CONFLICT (workspace_id) DO UPDATE SET
    removals = search_changes.removals + excluded.removals"""
ADD_TO_SPACE = """ON CONFLICT (workspace_id, version_id, shard) DO UPDATE SET
    parts = search_space.parts + excluded.parts,
    turnover = search_space.turnover + excluded.turnover"""
ADD_TO_QUEUE = """ON CONFLICT (deployment_id, shard) DO UPDATE SET
    waiting = search_queue.waiting + excluded.waiting"""
STAMP = "INSERT INTO feedback_stamp (workspace_id, source, block, value)"
RESTAMP = "ON CONFLICT (workspace_id, source, block) DO UPDATE SET value = excluded.value"
# These catch up with writes that no trigger saw. The first two add the difference in a single
# statement, which stays right while others write.
REPAIRS = [
    f"""INSERT INTO search_space SELECT workspace_id, version_id, 0, sum(n), abs(sum(n)) + 1 FROM (
        SELECT workspace_id, version_id, count(*) AS n FROM search_embedding GROUP BY 1, 2
        UNION ALL SELECT workspace_id, version_id, -parts FROM search_space
    ) AS counts GROUP BY 1, 2 {ADD_TO_SPACE}""",
    f"""INSERT INTO search_queue SELECT deployment_id, 0, sum(n) FROM (
        SELECT deployment_id, count(*) AS n FROM search_pending WHERE error = '' GROUP BY 1
        UNION ALL SELECT deployment_id, -waiting FROM search_queue
    ) AS counts GROUP BY 1 {ADD_TO_QUEUE}""",
    # A gap in the log of removals makes running processes read everything again.
    f"""INSERT INTO search_changes (workspace_id, removals) SELECT workspace_id, 2 FROM search_space
        GROUP BY 1 {ADD_TO_CHANGES}""",
    """INSERT INTO search_removed SELECT workspace_id, removals, 0 FROM search_changes
        WHERE workspace_id IN (SELECT workspace_id FROM search_space)""",
]


def space_counts(deployment: Deployment) -> tuple[int, int]:
    """Return how many embeddings a space has, and how many have ever been added or removed."""
    [(parts, turnover)] = fetch(
        """SELECT sum(parts), sum(turnover) FROM search_space
        WHERE workspace_id = %s AND version_id = %s""",
        [deployment.workspace_id, deployment.version_id],
    )
    return int(parts or 0), int(turnover or 0)


def all_space_counts() -> dict[tuple[int, int], tuple[int, int]]:
    """Return the counts of `space_counts` for every space, by workspace and version."""
    rows = fetch(
        "SELECT workspace_id, version_id, sum(parts), sum(turnover) FROM search_space GROUP BY 1, 2"
    )
    return {
        (workspace_id, version): (int(parts), int(turnover))
        for workspace_id, version, parts, turnover in rows
    }


def waiting(deployment: Deployment) -> int:
    """Return how many records the deployment has yet to embed, without those that failed."""
    sql = "SELECT sum(waiting) FROM search_queue WHERE deployment_id = %s"
    return int(fetch(sql, [deployment.pk])[0][0] or 0)


def removals(workspace_id: int) -> int:
    """Return how many of the workspace's embeddings have been removed."""
    rows = fetch("SELECT removals FROM search_changes WHERE workspace_id = %s", [workspace_id])
    return int(rows[0][0]) if rows else 0


def removed(workspace_id: int, seen: int) -> Ids | None:
    """Return the embeddings removed after the first `seen`, or None if the log lacks some."""
    rows = fetch(
        """SELECT serial, embedding_id FROM search_removed
        WHERE workspace_id = %s AND serial > %s ORDER BY serial""",
        [workspace_id, seen],
    )
    if rows and rows[0][0] != seen + 1:
        return None
    return np.array([embedding for _, embedding in rows], np.int64)


def trim_removed() -> None:
    """Delete all but the latest entries of each workspace's log of removals."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""DELETE FROM search_removed WHERE serial <= (
                SELECT removals - {REMOVALS_KEPT} FROM search_changes c
                WHERE c.workspace_id = search_removed.workspace_id)"""
        )
