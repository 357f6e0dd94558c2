"""Records what a report leaves out, and why.

An omission is stored with ids only. Names are looked up when it is shown, so that a deleted record
or search leaves no text in a report.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import islice
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.text import Truncator

from evaluation.models import Query
from feedback.models import Feedback
from search.models import Deployment, Embedding
from workspaces.models import Workspace

Json = dict[str, Any]
State = Deployment.State
MOST_NAMED = 20
RECORDS_IN_A_LINE = 3


class Subject(StrEnum):
    """What was left out. It also says what an omission's ids are the ids of."""

    MODELS = "models"  # Deployments.
    SEARCHES = "searches"  # Queries.
    RECORDS = "records"
    CATEGORIES = "categories"  # One record of each.
    ROWS = "rows"  # The queries that these rows of a file repeat.
    TESTS = "tests"


SINGULAR = {
    Subject.MODELS: "model",
    Subject.SEARCHES: "search",
    Subject.RECORDS: "record",
    Subject.CATEGORIES: "category",
    Subject.ROWS: "row of the file",
    Subject.TESTS: "test",
}
MODEL_REASONS = {
    State.BUILDING: ("not_ready", "was still being prepared"),
    State.FAILED: ("failed", "had failed"),
    State.RETIRED: ("retired", "was used before, and is only measured on request"),
}


@dataclass(frozen=True)
class Omission:
    """So many of one subject, left out for one reason."""

    subject: Subject
    reason: str
    count: int
    message: str
    ids: list[int] = field(default_factory=list)


class Omissions:
    """Collects the omissions of one report."""

    def __init__(self, stored: Iterable[Json] = ()) -> None:
        self._items = [Omission(**each) for each in stored]

    def add(
        self, subject: Subject, reason: str, count: int, why: str, ids: Iterable[int] = ()
    ) -> None:
        """Notes an omission, unless `count` is 0. `why` follows the count and a colon."""
        if count <= 0:
            return
        plural = "rows of the file" if subject is Subject.ROWS else subject.value
        message = f"{count:,} {SINGULAR[subject] if count == 1 else plural}: {why}."
        named = [int(pk) for pk in islice(ids, MOST_NAMED)]
        self._items.append(Omission(subject, reason, count, message, named))

    def add_records(self, reason: str, records: QuerySet[Feedback], why: str) -> None:
        """Notes that these records were left out."""
        if count := records.count():
            first = records.order_by("id").values_list("id", flat=True)[:MOST_NAMED]
            self.add(Subject.RECORDS, reason, count, why, first)

    def add_other_models(self, workspace: Workspace, measured: Sequence[int]) -> None:
        """Notes each model of the workspace that is not among the `measured` deployments."""
        not_chosen = "not_chosen", "was not chosen, or not yet ready, when the comparison started"
        for deployment in workspace.deployments.exclude(pk__in=measured).order_by("id"):
            reason, why = MODEL_REASONS.get(State(deployment.state), not_chosen)
            if deployment.state == State.BUILDING and deployment.is_paused:
                why = "was paused before it was ready"
            self.add(Subject.MODELS, reason, 1, f"{deployment.title} {why}", [deployment.pk])

    def add_unembedded(self, deployment: Deployment) -> None:
        """Notes the records that a model cannot find, because it has no vector for them."""
        vectors = Embedding.objects.filter(
            feedback=OuterRef("feedback"), version=deployment.version_id
        )
        queue = deployment.queue.filter(~Exists(vectors)).values("feedback")
        for rows, reason, why in [
            (queue.filter(error=""), "not_embedded", "not yet embedded"),
            (queue.exclude(error=""), "embedding_failed", "could not be embedded"),
        ]:
            records = deployment.workspace.feedback.filter(pk__in=rows)
            self.add_records(reason, records, f"{why} by {deployment.title}")

    def add_textless(self, workspace: Workspace) -> None:
        """Notes the records that no model can find, because they have no text."""
        attached = workspace.attachments.values("feedback")
        records = workspace.feedback.filter(pk__in=attached, text="", attached_text="")
        self.add_records("no_text", records, "only an attachment, from which no text was read")

    def as_json(self) -> list[Json]:
        """Returns the omissions as they are stored."""
        return [asdict(each) | {"subject": str(each.subject)} for each in self._items]


def with_names(workspace: Workspace, stored: Sequence[Json]) -> list[Json]:
    """Returns stored omissions, each with the `names` of the things that still exist."""
    models_first = sorted(stored, key=lambda each: each["subject"] != Subject.MODELS)
    return [
        each | {"names": _names(workspace, each["subject"], each["ids"])} for each in models_first
    ]


def report_with_names(workspace: Workspace, report: Json | None) -> Json | None:
    """Returns a stored report with names in its `left_out`, which is None in an older report."""
    if not report:
        return None
    stored = report.get("left_out")
    return report | {"left_out": None if stored is None else with_names(workspace, stored)}


def in_words(workspace: Workspace, stored: Sequence[Json]) -> list[str]:
    """Returns a line of plain text for each stored omission."""
    lines = []
    for each in with_names(workspace, stored):
        names = each["names"]
        if each["subject"] == Subject.RECORDS:
            names = [f"record {pk}" for pk in names[:RECORDS_IN_A_LINE]]
        else:
            names = [f"'{Truncator(name).chars(80)}'" for name in names]
        lead = "Among them" if each["count"] > len(names) else "Namely"
        lines.append(f"{each['message']} {lead}: {', '.join(names)}." if names else each["message"])
    return lines


def _names(workspace: Workspace, subject: str, ids: list[int]) -> list[str]:
    records = workspace.feedback.filter(pk__in=ids).order_by("id")
    match subject:
        case Subject.SEARCHES | Subject.ROWS:
            queries = Query.objects.filter(evaluation_set__workspace=workspace, pk__in=ids)
            return list(queries.order_by("id").values_list("text", flat=True))
        case Subject.CATEGORIES:
            return sorted(set(records.exclude(category="").values_list("category", flat=True)))
        case Subject.RECORDS:
            return [str(pk) for pk in records.values_list("id", flat=True)]
    return []  # A model or a test is named in the message.
