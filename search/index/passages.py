"""The text behind embeddings. One that has just been removed has none."""

from collections import defaultdict
from collections.abc import Collection

from feedback.models import Feedback
from search import wording
from search.encoders.splitting import Span
from search.index import ids
from workspaces import raw

# SQLite keeps to the order of a CROSS JOIN.
_JOINED = f"""{ids.LIST} CROSS JOIN search_embedding e CROSS JOIN feedback_feedback
    WHERE e.id = value AND feedback_feedback.id = e.feedback_id"""


def records(workspace_id: int, embeddings: Collection[int]) -> dict[int, tuple[Feedback, Span]]:
    """One statement, and an edit deletes embeddings, so each text is the one that was scored."""
    rows = raw.fetch(
        f"""SELECT e.id, e.start, e."end", {raw.columns(Feedback)}
        FROM {_JOINED} AND feedback_feedback.workspace_id = %s""",
        [ids.listed(embeddings), workspace_id],
    )
    return {pk: (raw.from_row(Feedback, record), (start, end)) for pk, start, end, *record in rows}


def stems(embeddings: Collection[int]) -> dict[int, set[str]]:
    rows = raw.fetch(
        f"""SELECT e.id, substr(text || attached_text, e.start + 1, e."end" - e.start)
        FROM {_JOINED}""",
        [ids.listed(embeddings)],
    )
    return defaultdict(set, {pk: wording.stem_set(text) for pk, text in rows})
