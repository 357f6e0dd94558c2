"""The tables that are derived from records and embeddings, and the triggers that keep counts."""

from search.index.counters import ADD_TO_CHANGES, ADD_TO_QUEUE, ADD_TO_SPACE

TABLES = {
    "search_terms": [
        """CREATE TABLE search_terms (
            id bigint PRIMARY KEY REFERENCES feedback_feedback ON DELETE CASCADE,
            workspace_id bigint NOT NULL, terms tsvector NOT NULL)""",
        # Every search reads the whole list of entries that wait to be merged.
        "CREATE INDEX terms_in ON search_terms USING gin (terms) WITH (gin_pending_list_limit=256)",
        "CREATE INDEX terms_by_workspace ON search_terms (workspace_id)",
        """CREATE INDEX IF NOT EXISTS feedback_by_field
            ON feedback_feedback USING gin (metadata jsonb_path_ops)""",
        """CREATE INDEX IF NOT EXISTS feedback_with_lists
            ON feedback_feedback (workspace_id) WHERE strpos(metadata::text, ';') > 0""",
        """CREATE INDEX IF NOT EXISTS feedback_newest
            ON feedback_feedback (workspace_id, submitted_at DESC NULLS LAST, id DESC)""",
        # SQLite's indexes end in the row's id by themselves.
        "CREATE INDEX IF NOT EXISTS feedback_in_order ON feedback_feedback (workspace_id, id)",
        """CREATE INDEX IF NOT EXISTS embedding_in_order
            ON search_embedding (workspace_id, version_id, id)""",
        """CREATE INDEX IF NOT EXISTS queue_next
            ON search_pending (deployment_id, reason, id) WHERE error = ''""",
    ],
}

_SHARD = "mod(pg_backend_pid(), 32)"


def _space(rows: str, sign: str) -> str:
    return f"""INSERT INTO search_space SELECT workspace_id, version_id, {_SHARD},
        {sign}count(*), count(*) FROM {rows} GROUP BY 1, 2 {ADD_TO_SPACE};"""


def _queue(rows: str, sign: str) -> str:
    return f"""INSERT INTO search_queue SELECT deployment_id, {_SHARD}, {sign}count(*)
        FROM {rows} WHERE error = '' GROUP BY 1 {ADD_TO_QUEUE};"""


def _trigger(name: str, event: str, body: str) -> str:
    return f"""CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {body} RETURN NULL; END $$;
        CREATE OR REPLACE TRIGGER {name} AFTER {event} EXECUTE FUNCTION {name}()"""


_NEW, _OLD = "REFERENCING NEW TABLE AS added", "REFERENCING OLD TABLE AS gone"
_LOG_REMOVALS = f"""WITH counted AS (
        INSERT INTO search_changes SELECT workspace_id, 0, count(*) FROM gone
        GROUP BY 1 ORDER BY 1 {ADD_TO_CHANGES} RETURNING workspace_id, removals
    ) INSERT INTO search_removed
    SELECT workspace_id, removals + 1 - row_number() OVER (PARTITION BY workspace_id), id
    FROM gone JOIN counted USING (workspace_id);"""
_COUNT_EDITS = f"""INSERT INTO search_changes SELECT workspace_id, count(*), 0 FROM added
    GROUP BY 1 ORDER BY 1 {ADD_TO_CHANGES};"""
TRIGGERS = [
    _trigger("removal_logged", f"DELETE ON search_embedding {_OLD}", _LOG_REMOVALS),
    _trigger("edit_counted", f"UPDATE ON feedback_feedback {_NEW}", _COUNT_EDITS),
    _trigger("space_grew", f"INSERT ON search_embedding {_NEW}", _space("added", "+")),
    _trigger("space_shrank", f"DELETE ON search_embedding {_OLD}", _space("gone", "-")),
    _trigger("queue_grew", f"INSERT ON search_pending {_NEW}", _queue("added", "+")),
    _trigger("queue_shrank", f"DELETE ON search_pending {_OLD}", _queue("gone", "-")),
    _trigger(
        "queue_changed",
        "UPDATE OF error ON search_pending FOR EACH ROW",
        _queue("(SELECT old.*) AS gone", "-") + _queue("(SELECT new.*) AS added", "+"),
    ),
]
