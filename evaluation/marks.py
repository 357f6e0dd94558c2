"""Stores and reads people's marks on whether a result is relevant to a search."""

from typing import Any

from core.database import writing
from evaluation.models import Comparison, EvaluationSet, Judgment, Query
from feedback.models import Feedback
from feedback.signals import Removal
from workspaces.models import Workspace

MARKS = EvaluationSet.Kind.MARKS


def mark(record: Feedback, text: str, relevant: bool | None) -> None:
    """Marks a record as relevant to a search or not. None takes the mark back."""
    with writing(record.workspace_id):
        queries = EvaluationSet.of_kind(record.workspace, MARKS).queries
        query, _ = queries.get_or_create(text=squeezed(text))
        if relevant is not None:
            query.judgments.update_or_create(feedback=record, defaults={"relevant": relevant})
            return
        query.judgments.filter(feedback=record).delete()
        if not query.judgments.exists():
            query.delete()


def for_query(workspace: Workspace, text: str) -> dict[int, bool]:
    """Returns the marks on a search, by record id."""
    judged = Judgment.objects.filter(
        query__evaluation_set__workspace=workspace,
        query__evaluation_set__kind=MARKS,
        query__text=squeezed(text),
    )
    return dict(judged.values_list("feedback", "relevant"))


def squeezed(text: str) -> str:
    """Collapses whitespace."""
    return " ".join(text.split())


def on_text_removed(removal: Removal, **_: Any) -> None:
    """Deletes each search whose last marked record is gone, from reports too.

    Such a search may quote that record.
    """
    if not removal.records:
        return
    sets = EvaluationSet.objects.filter(workspace=removal.workspace_id, kind=MARKS)
    unmarked = Query.objects.filter(evaluation_set__in=sets, judgments=None)
    if not (texts := set(unmarked.values_list("text", flat=True))):
        return
    unmarked.delete()
    for job in Comparison.objects.filter(evaluation_set__in=sets).exclude(report=None):
        job.report = _without(job.report, texts)
        job.save(update_fields=["report"])


def _without(report: Any, texts: set[str]) -> Any:
    """Returns a report with these searches blanked out."""
    if isinstance(report, dict):
        is_gone = isinstance(report.get("query"), str) and report["query"] in texts
        return {k: _without(v, texts) for k, v in report.items()} | (
            {"query": None} if is_gone else {}
        )
    return [_without(item, texts) for item in report] if isinstance(report, list) else report
