"""The index's `Schema` on PostgreSQL: the word table, extra indexes, and the counting triggers."""

from django.db.backends.utils import CursorWrapper

from feedback.extracts.extract import BLOCK_BITS
from search.index.counters import ADD_TO_CHANGES, ADD_TO_QUEUE, ADD_TO_SPACE, RESTAMP, STAMP

_INDEXES = {
    # Every search reads the whole list of entries that wait to be merged.
    "terms_in": "search_terms USING gin (terms) WITH (gin_pending_list_limit=256)",
    "terms_by_workspace": "search_terms (workspace_id)",
    # SQLite's indexes end in the row's id by themselves.
    "feedback_in_order": "feedback_feedback (workspace_id, id)",
    "embedding_in_order": "search_embedding (workspace_id, version_id, id)",
    "queue_next": "search_pending (deployment_id, reason, id) WHERE error = ''",
}
RELATIONS = {
    "search_terms": [
        """CREATE TABLE search_terms (
            id bigint PRIMARY KEY REFERENCES feedback_feedback ON DELETE CASCADE,
            workspace_id bigint NOT NULL, terms tsvector NOT NULL)"""
    ],
} | {name: [f"CREATE INDEX {name} ON {columns}"] for name, columns in _INDEXES.items()}
# The foreign key removes a deleted record's terms, with no need of a trigger.
REPAIRS: list[str] = []
RANDOM = "(random() * 9e18)::bigint"
# PostgreSQL rewrites a trigger's SQL, so the original follows this in its function's comment.
MARK = "Installed by Embedsite: "

_SHARD = "mod(pg_backend_pid(), 32)"


def _space(rows: str, sign: str) -> str:
    return f"""INSERT INTO search_space SELECT workspace_id, version_id, {_SHARD},
        {sign}count(*), count(*) FROM {rows} GROUP BY 1, 2 {ADD_TO_SPACE};"""


def _queue(rows: str, sign: str) -> str:
    return f"""INSERT INTO search_queue SELECT deployment_id, {_SHARD}, {sign}count(*)
        FROM {rows} WHERE error = '' GROUP BY 1 {ADD_TO_QUEUE};"""


_NEW, _OLD = "REFERENCING NEW TABLE AS added", "REFERENCING OLD TABLE AS gone"
_LOG_REMOVALS = f"""WITH counted AS (
        INSERT INTO search_changes (workspace_id, removals) SELECT workspace_id, count(*) FROM gone
        GROUP BY 1 ORDER BY 1 {ADD_TO_CHANGES} RETURNING workspace_id, removals
    ) INSERT INTO search_removed
    SELECT workspace_id, removals + 1 - row_number() OVER (PARTITION BY workspace_id), id
    FROM gone JOIN counted USING (workspace_id);"""
# The event and the body of each.
_TRIGGERS = {
    "removal_logged": (f"DELETE ON search_embedding {_OLD}", _LOG_REMOVALS),
    "space_grew": (f"INSERT ON search_embedding {_NEW}", _space("added", "+")),
    "space_shrank": (f"DELETE ON search_embedding {_OLD}", _space("gone", "-")),
    "queue_grew": (f"INSERT ON search_pending {_NEW}", _queue("added", "+")),
    "queue_shrank": (f"DELETE ON search_pending {_OLD}", _queue("gone", "-")),
    "queue_changed": (
        "UPDATE OF error ON search_pending FOR EACH ROW",
        _queue("(SELECT old.*) AS gone", "-") + _queue("(SELECT new.*) AS added", "+"),
    ),
}


def _stamping(table: str, rows: str) -> str:
    if table != "feedback_feedback":
        # A look-up for each row, whatever the size of the tables when the function was planned.
        workspace = "(SELECT workspace_id FROM feedback_feedback f WHERE f.id = feedback_id)"
        rows = f"(SELECT {workspace}, feedback_id AS id FROM {rows}) AS own"
    blocks = f"SELECT DISTINCT workspace_id, id >> {BLOCK_BITS} AS block FROM {rows}"
    return f"""WITH stamped AS (
        {STAMP} SELECT workspace_id, '{table}', block, {RANDOM} FROM ({blocks}) AS changed
        WHERE workspace_id IS NOT NULL ORDER BY 1, 3 {RESTAMP} RETURNING workspace_id, source, block
    ) DELETE FROM feedback_savedblock WHERE (workspace_id, source, block) IN (TABLE stamped);"""


def triggers(stamped: list[str]) -> dict[str, str]:
    every = dict(_TRIGGERS)
    for table in stamped:
        every[f"{table}_insert"] = f"INSERT ON {table} {_NEW}", _stamping(table, "added")
        every[f"{table}_update"] = f"UPDATE ON {table} {_NEW}", _stamping(table, "added")
        every[f"{table}_delete"] = f"DELETE ON {table} {_OLD}", _stamping(table, "gone")
    return {
        name: f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {body} RETURN NULL; END $$;
        CREATE TRIGGER {name} AFTER {event} EXECUTE FUNCTION {name}()"""
        for name, (event, body) in every.items()
    }


def relation_names(cursor: CursorWrapper) -> set[str]:
    cursor.execute("SELECT relname FROM pg_class WHERE pg_table_is_visible(oid)")
    return {name for (name,) in cursor.fetchall()}


def installed_triggers(cursor: CursorWrapper) -> dict[str, str | None]:
    """Return the trigger functions. One that has lost its trigger has empty SQL."""
    cursor.execute(
        """SELECT proname, obj_description(p.oid, 'pg_proc'),
            EXISTS (SELECT 1 FROM pg_trigger WHERE tgfoid = p.oid)
        FROM pg_proc p WHERE prorettype = 'trigger'::regtype AND pg_function_is_visible(p.oid)"""
    )
    installed: dict[str, str | None] = {}
    for name, comment, has_trigger in cursor.fetchall():
        if comment and comment.startswith(MARK):
            installed[name] = comment.removeprefix(MARK) if has_trigger else ""
        else:
            installed[name] = None
    return installed


def create_trigger(cursor: CursorWrapper, name: str, sql: str) -> None:
    cursor.execute(sql)
    cursor.execute(f"COMMENT ON FUNCTION {name}() IS $comment${MARK}{sql}$comment$")


def drop_trigger(cursor: CursorWrapper, name: str) -> None:
    cursor.execute(f"DROP FUNCTION {name}() CASCADE")
