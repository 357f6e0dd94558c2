"""Tone as a filter on records."""

from collections.abc import Iterator

from django.db.models import QuerySet

from core.arrays import union
from feedback.extracts.extract import Extract
from feedback.extracts.facts import Facts
from feedback.filter_types import Grouping
from feedback.models import Feedback
from search.models import Deployment, Embedding
from search.statements.tone import TONES, Tone

AUTO, ANY = "auto", "any"
NAMES: dict[str, str] = {
    Tone.COMPLAINT: "Complaints",
    Tone.PRAISE: "Praise",
    Tone.REQUEST: "Requests",
    Tone.NEUTRAL: "Neutral",
}


def _key(version: int, tone: int | None) -> int:
    return version * (len(TONES) + 1) + (len(TONES) if tone is None else tone)


def _read(records: QuerySet[Feedback]) -> Iterator[tuple[int, int]]:
    own = Embedding.objects.filter(feedback__in=records)
    for version, tone, record in set(own.values_list("version", "tone", "feedback")):
        yield _key(version, tone), record


TONES_BY_RECORD = Extract("tones", Embedding, {}, _read)


def with_statement(facts: Facts, tone: str, or_unread: bool = False) -> Facts:
    """Return the records that have a statement of this tone."""
    if tone in (AUTO, ANY):
        return facts
    active = Deployment.objects.filter(workspace=facts.workspace_id, state=Deployment.State.ACTIVE)
    version = active.values_list("version", flat=True).first() or 0
    snapshot = TONES_BY_RECORD.of(facts.workspace_id)
    tones = [Tone(tone).number, None] if or_unread else [Tone(tone).number]
    return facts.among(union(snapshot.rows(_key(version, each))["records"] for each in tones))


BY_TONE = Grouping(
    "complaint, praise, request or neutral: records with a statement of that tone. In a search, "
    "the statement that matches has it; `auto` reads it from the query, and `any` takes all.",
    f"({'|'.join([AUTO, ANY, *TONES])})",
    with_statement,
    lambda _, tone: NAMES.get(tone, "Any tone"),
    is_repeatable=False,
)
