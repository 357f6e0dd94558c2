"""The tables that are derived from records and embeddings, and the triggers that keep counts."""

from search.index.counters import ADD_TO_QUEUE, ADD_TO_SPACE

# One part in so many is scored to estimate a large count.
SAMPLED = 127

TABLES = {
    "search_vector": [
        "CREATE EXTENSION IF NOT EXISTS vector",
        """CREATE TABLE search_vector (
            embedding_id bigint PRIMARY KEY REFERENCES search_embedding ON DELETE CASCADE,
            workspace_id bigint NOT NULL, version_id bigint NOT NULL, feedback_id bigint NOT NULL,
            vector halfvec NOT NULL)""",
        # A vector that is kept outside its row takes several times as long to scan.
        "ALTER TABLE search_vector ALTER vector SET STORAGE MAIN",
        "CREATE INDEX vector_by_space ON search_vector (workspace_id, version_id)",
        "CREATE INDEX vector_by_record ON search_vector (feedback_id)",
        f"""CREATE INDEX vector_sample ON search_vector (workspace_id, version_id, embedding_id)
            WHERE mod(embedding_id, {SAMPLED}) = 0""",
    ],
    "search_words": [
        """CREATE TABLE search_words (
            id bigint PRIMARY KEY REFERENCES feedback_feedback ON DELETE CASCADE,
            workspace_id bigint NOT NULL, words tsvector NOT NULL)""",
        # Every search reads the whole list of entries that wait to be merged.
        "CREATE INDEX words_in ON search_words USING gin (words) WITH (gin_pending_list_limit=256)",
        "CREATE INDEX words_by_workspace ON search_words (workspace_id)",
        "CREATE INDEX feedback_by_field ON feedback_feedback USING gin (metadata jsonb_path_ops)",
        """CREATE INDEX feedback_newest
            ON feedback_feedback (workspace_id, submitted_at DESC NULLS LAST, id DESC)""",
        # SQLite's indexes end in the row's id by themselves.
        "CREATE INDEX feedback_in_order ON feedback_feedback (workspace_id, id)",
        "CREATE INDEX queue_next ON search_pending (deployment_id, reason, id) WHERE error = ''",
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
TRIGGERS = [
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
