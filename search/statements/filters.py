"""Tone as a filter on records."""

from django.db.models import Exists, OuterRef, Q

from feedback.filter_types import Grouping
from search.models import Deployment, Embedding
from search.statements.tone import TONES, Tone

AUTO, ANY = "auto", "any"
NAMES: dict[str, str] = {
    Tone.COMPLAINT: "Complaints",
    Tone.PRAISE: "Praise",
    Tone.REQUEST: "Requests",
    Tone.NEUTRAL: "Neutral",
}


def has_statement(workspace_id: int, tone: str, or_unread: bool = False) -> Q:
    """Return the condition that a record has a statement of this tone."""
    if tone in (AUTO, ANY):
        return Q()
    active = Deployment.objects.filter(workspace=workspace_id, state=Deployment.State.ACTIVE)
    version = active.values_list("version", flat=True).first() or 0
    own = Embedding.objects.filter(feedback=OuterRef("pk"), version=version)
    has_tone = Q(tone=Tone(tone).number)
    if or_unread:
        has_tone |= Q(tone=None)
    return Q(Exists(own.filter(has_tone)))


BY_TONE = Grouping(
    "complaint, praise, request or neutral: records with a statement of that tone. In a search, "
    "the statement that matches has it; `auto` reads it from the query, and `any` takes all.",
    f"({'|'.join([AUTO, ANY, *TONES])})",
    has_statement,
    lambda _, tone: NAMES.get(tone, "Any tone"),
    is_repeatable=False,
)
