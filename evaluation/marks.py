"""A person's verdict on one result of one search."""

from evaluation.models import EvaluationSet, Judgment
from feedback.models import Feedback
from workspaces.database import writing
from workspaces.models import Workspace

MARKS = EvaluationSet.Kind.MARKS


def mark(record: Feedback, text: str, relevant: bool | None) -> None:
    """None takes a mark back."""
    with writing(record.workspace_id):
        queries = EvaluationSet.of_kind(record.workspace, MARKS).queries
        query, _ = queries.get_or_create(text=squeezed(text))
        if relevant is not None:
            query.judgments.update_or_create(feedback=record, defaults={"relevant": relevant})
            return
        query.judgments.filter(feedback=record).delete()
        if not query.judgments.exists():
            query.delete()


def of(workspace: Workspace, text: str) -> dict[int, bool]:
    judged = Judgment.objects.filter(
        query__evaluation_set__workspace=workspace,
        query__evaluation_set__kind=MARKS,
        query__text=squeezed(text),
    )
    return dict(judged.values_list("feedback", "relevant"))


def squeezed(text: str) -> str:
    return " ".join(text.split())
