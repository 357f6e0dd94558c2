"""The index's `Schema` on SQLite: the full-text table, and the triggers that keep counts."""

from django.db.backends.utils import CursorWrapper

from feedback.extracts.extract import BLOCK_BITS
from search.index.counters import ADD_TO_CHANGES, ADD_TO_QUEUE, ADD_TO_SPACE, RESTAMP, STAMP

# A row's id starts with its workspace's, so a workspace is a range that FTS5 can seek to.
WORKSPACE_SHIFT = 40

_DROP = f"DELETE FROM search_terms WHERE rowid = (old.workspace_id << {WORKSPACE_SHIFT}) + old.id;"
# Terms come ready cut, with spaces between. This tokenizer leaves all other characters alone.
RELATIONS = {
    "search_terms": ["CREATE VIRTUAL TABLE search_terms USING fts5(terms, tokenize=ascii)"]
}
REPAIRS = [
    f"""DELETE FROM search_terms
    WHERE rowid & {(1 << WORKSPACE_SHIFT) - 1} NOT IN (SELECT id FROM feedback_feedback)"""
]
RANDOM = "random()"
# SQLite stores a trigger's SQL as it was written, with its comments.
MARK = "/* Installed by Embedsite */"


def _space(row: str, change: int) -> str:
    return f"""INSERT INTO search_space
        VALUES ({row}.workspace_id, {row}.version_id, 0, {change}, 1) {ADD_TO_SPACE};"""


def _queue(row: str, change: int) -> str:
    return f"""INSERT INTO search_queue
        VALUES ({row}.deployment_id, 0, {change} * ({row}.error = '')) {ADD_TO_QUEUE};"""


_TRIGGERS = {
    "terms_removed": f"AFTER DELETE ON feedback_feedback BEGIN {_DROP} END",
    "removal_logged": f"""AFTER DELETE ON search_embedding BEGIN
        INSERT INTO search_changes (workspace_id, removals)
        VALUES (old.workspace_id, 1) {ADD_TO_CHANGES};
        INSERT INTO search_removed SELECT workspace_id, removals, old.id
        FROM search_changes WHERE workspace_id = old.workspace_id; END""",
    "space_grew": f"AFTER INSERT ON search_embedding BEGIN {_space('new', 1)} END",
    "space_shrank": f"AFTER DELETE ON search_embedding BEGIN {_space('old', -1)} END",
    "queue_grew": f"AFTER INSERT ON search_pending BEGIN {_queue('new', 1)} END",
    "queue_shrank": f"AFTER DELETE ON search_pending BEGIN {_queue('old', -1)} END",
    "queue_changed": f"""AFTER UPDATE OF error ON search_pending
        BEGIN {_queue("old", -1)} {_queue("new", 1)} END""",
}


def _stamping(table: str, row: str) -> str:
    if table == "feedback_feedback":
        record, workspace = f"{row}.id", f"{row}.workspace_id"
    else:
        record = f"{row}.feedback_id"
        workspace = f"(SELECT workspace_id FROM feedback_feedback WHERE id = {record})"
    block = f"{record} >> {BLOCK_BITS}"
    return f"""{STAMP} SELECT {workspace}, '{table}', {block}, {RANDOM}
        WHERE {workspace} IS NOT NULL {RESTAMP};
        DELETE FROM feedback_savedblock
        WHERE workspace_id = {workspace} AND source = '{table}' AND block = {block};"""


def triggers(stamped: list[str]) -> dict[str, str]:
    bodies = _TRIGGERS | {
        f"{table}_{event.lower()}": f"AFTER {event} ON {table} BEGIN {_stamping(table, row)} END"
        for table in stamped
        for event, row in {"INSERT": "new", "UPDATE": "new", "DELETE": "old"}.items()
    }
    return {name: f"CREATE TRIGGER {name} {MARK} {body}" for name, body in bodies.items()}


def relation_names(cursor: CursorWrapper) -> set[str]:
    cursor.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'index')")
    return {name for (name,) in cursor.fetchall()}


def installed_triggers(cursor: CursorWrapper) -> dict[str, str | None]:
    cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
    return {name: sql if MARK in sql else None for name, sql in cursor.fetchall()}


def create_trigger(cursor: CursorWrapper, name: str, sql: str) -> None:
    cursor.execute(sql)


def drop_trigger(cursor: CursorWrapper, name: str) -> None:
    cursor.execute(f"DROP TRIGGER {name}")
