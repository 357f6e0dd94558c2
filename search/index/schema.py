"""SQLite's full-text table, and the triggers that no way of writing can bypass.

They are installed after every migration, because SQLite drops a table's triggers when
Django rebuilds the table.
"""

from typing import Any

from django.db import connections, transaction

# A row's id starts with its workspace's, so a workspace is a range that FTS5 can seek to.
WORKSPACE_SHIFT = 40

_ADD = f"""INSERT INTO search_words (rowid, text)
    VALUES ((new.workspace_id << {WORKSPACE_SHIFT}) + new.id, new.text);"""
_DROP = f"""INSERT INTO search_words (search_words, rowid, text)
    VALUES ('delete', (old.workspace_id << {WORKSPACE_SHIFT}) + old.id, old.text);"""

TABLE = [
    # Without M*, words in Devanagari would be split at every vowel sign.
    """CREATE VIRTUAL TABLE search_words USING fts5(text, content='',
        tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'")""",
    f"""INSERT INTO search_words (rowid, text)
        SELECT (workspace_id << {WORKSPACE_SHIFT}) + id, text FROM feedback_feedback""",
]
TRIGGERS = {
    "words_added": f"AFTER INSERT ON feedback_feedback BEGIN {_ADD} END",
    "words_removed": f"AFTER DELETE ON feedback_feedback BEGIN {_DROP} END",
    "words_changed": f"""AFTER UPDATE OF text, workspace_id ON feedback_feedback
        WHEN old.text != new.text OR old.workspace_id != new.workspace_id
        BEGIN {_DROP} {_ADD} END""",
    "embedding_removed": """AFTER DELETE ON search_embedding
        BEGIN INSERT INTO search_removal (embedding_id) VALUES (old.id); END""",
}


def install(using: str, **_: Any) -> None:
    connection = connections[using]
    with transaction.atomic(using), connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor)
        if "search_embedding" not in tables:
            return
        for statement in [] if "search_words" in tables else TABLE:
            cursor.execute(statement)
        for name, definition in TRIGGERS.items():
            cursor.execute(f"CREATE TRIGGER IF NOT EXISTS {name} {definition}")
