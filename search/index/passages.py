"""The text behind embeddings. One that has just been removed has none."""

import json
from collections import defaultdict
from collections.abc import Collection

from django.db import connection

from feedback.models import Feedback
from search import wording
from search.encoders.splitting import Span
from workspaces import raw


def records(workspace_id: int, embeddings: Collection[int]) -> dict[int, tuple[Feedback, Span]]:
    """One statement, and an edit deletes embeddings, so each text is the one that was scored."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT e.id, e.start, e."end", {raw.columns(Feedback)}
            FROM json_each(%s) CROSS JOIN search_embedding e ON e.id = value
            CROSS JOIN feedback_feedback ON feedback_feedback.id = e.feedback_id
            WHERE feedback_feedback.workspace_id = %s""",
            [json.dumps(list(embeddings)), workspace_id],
        )
        rows = cursor.fetchall()
    return {pk: (raw.from_row(Feedback, record), (start, end)) for pk, start, end, *record in rows}


def stems(embeddings: Collection[int]) -> dict[int, set[str]]:
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT e.id, substr(f.text, e.start + 1, e."end" - e.start)
            FROM json_each(%s) CROSS JOIN search_embedding e ON e.id = value
            JOIN feedback_feedback f ON f.id = e.feedback_id""",
            [json.dumps(list(embeddings))],
        )
        return defaultdict(set, {pk: wording.stem_set(text) for pk, text in cursor.fetchall()})
