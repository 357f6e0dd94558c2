"""SQLite's full-text table, and the triggers that no way of writing can bypass.

They are installed after every migration, because SQLite drops a table's triggers when
Django rebuilds the table.
"""

from search.index.counters import ADD_TO_QUEUE, ADD_TO_SPACE

# A row's id starts with its workspace's, so a workspace is a range that FTS5 can seek to.
WORKSPACE_SHIFT = 40

_ADD = f"""INSERT INTO search_words (rowid, text)
    VALUES ((new.workspace_id << {WORKSPACE_SHIFT}) + new.id, new.text || new.attached_text);"""
_DROP = f"""INSERT INTO search_words (search_words, rowid, text)
    VALUES ('delete', (old.workspace_id << {WORKSPACE_SHIFT}) + old.id,
    old.text || old.attached_text);"""

_WORDS = [
    # Without M*, words in Devanagari would be split at every vowel sign.
    """CREATE VIRTUAL TABLE search_words USING fts5(text, content='',
        tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'")""",
    f"""INSERT INTO search_words (rowid, text)
        SELECT (workspace_id << {WORKSPACE_SHIFT}) + id, text || attached_text
        FROM feedback_feedback""",
]
TABLES = {"search_words": _WORDS}


def _space(row: str, change: int) -> str:
    return f"""INSERT INTO search_space
        VALUES ({row}.workspace_id, {row}.version_id, 0, {change}, 1) {ADD_TO_SPACE};"""


def _queue(row: str, change: int) -> str:
    return f"""INSERT INTO search_queue
        VALUES ({row}.deployment_id, 0, {change} * ({row}.error = '')) {ADD_TO_QUEUE};"""


_TRIGGERS = {
    "words_added": f"AFTER INSERT ON feedback_feedback BEGIN {_ADD} END",
    "words_removed": f"AFTER DELETE ON feedback_feedback BEGIN {_DROP} END",
    "words_changed": f"""AFTER UPDATE OF text, attached_text, workspace_id ON feedback_feedback
        WHEN old.text != new.text OR old.attached_text != new.attached_text
        OR old.workspace_id != new.workspace_id
        BEGIN {_DROP} {_ADD} END""",
    "embedding_removed": """AFTER DELETE ON search_embedding
        BEGIN INSERT INTO search_removal (embedding_id) VALUES (old.id); END""",
    "record_edited": """AFTER UPDATE ON feedback_feedback
        BEGIN INSERT INTO search_edit (feedback_id) VALUES (new.id); END""",
    "space_grew": f"AFTER INSERT ON search_embedding BEGIN {_space('new', 1)} END",
    "space_shrank": f"AFTER DELETE ON search_embedding BEGIN {_space('old', -1)} END",
    "queue_grew": f"AFTER INSERT ON search_pending BEGIN {_queue('new', 1)} END",
    "queue_shrank": f"AFTER DELETE ON search_pending BEGIN {_queue('old', -1)} END",
    "queue_changed": f"""AFTER UPDATE OF error ON search_pending
        BEGIN {_queue("old", -1)} {_queue("new", 1)} END""",
}
TRIGGERS = [f"CREATE TRIGGER IF NOT EXISTS {name} {body}" for name, body in _TRIGGERS.items()]
