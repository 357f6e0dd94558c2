"""Suggests categories for records that have none. Only a person's acceptance sets one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import F, Min, QuerySet, Subquery
from django.utils import timezone

from core import ids
from core.arrays import Ids, Vectors
from core.database import writing
from feedback.bulk_edits import BATCH, set_category
from feedback.extracts import values
from feedback.models import Feedback
from insights import bulk_rows, runs
from insights.algorithms.classifier import Classifier
from insights.models import Run, Suggestion
from search.index import stored_vectors
from search.index.spaces import Space
from search.models import Deployment
from search.query.selection import Selection
from workspaces.models import Workspace

# Below this confidence it abstains.
CONFIDENT = 0.6
MIN_RECORDS = 5
MAX_CATEGORIES = 300
MAX_EXAMPLES = 20_000
HELD_OUT = 5  # One in so many is kept back to measure with.


def run(job: Run, space: Space) -> None:
    """Trains the classifier, and suggests a category for every record that has none."""
    deployment, workspace = space.deployment, job.workspace
    names, vectors, labels = _examples(deployment)
    wanted = ids.from_queryset(workspace.feedback.filter(category=""))
    job.advance(total=2 * len(labels) + len(wanted))
    report = _evaluate(vectors, labels) | {"categories": names, "examples": len(labels)}
    report["guesses_left_out"] = _guesses(workspace).count()
    job.advance(done=len(labels))
    classifier = Classifier.learn(vectors, labels)
    job.advance(done=2 * len(labels), report=report, learned=classifier.packed())
    for block in stored_vectors.blocks(deployment, wanted):
        _suggest(workspace, classifier, names, *block.record_vectors())
        job.advance(done=min(job.done + stored_vectors.BLOCK, job.total))


def suggest_for_arrivals(deployment: Deployment, records: Ids) -> None:
    workspace = deployment.workspace
    last = runs.last_done(workspace, Run.Kind.CATEGORIES)
    if not last or last.version_id != deployment.version_id:
        return
    blank = workspace.feedback.filter(category="", pk__in=ids.subquery(records))
    for block in stored_vectors.blocks(deployment, ids.from_queryset(blank)):
        classifier = Classifier.unpacked(bytes(last.learned))
        _suggest(workspace, classifier, last.report["categories"], *block.record_vectors())


def open_suggestions(records: QuerySet[Feedback]) -> QuerySet[Suggestion]:
    """Returns these records' suggestions that have been neither accepted nor declined."""
    return Suggestion.objects.filter(feedback__in=records.filter(category=""), is_declined=False)


def offered(
    selection: Selection, min_confidence: float, category: str = ""
) -> QuerySet[Suggestion]:
    """Returns the selection's open suggestions, optionally only those for one category."""
    records, unfolded = selection.workspace.feedback.all(), selection.unfolded()
    if not unfolded.is_everything:
        blank = values.having(unfolded.facts, "category", [""])
        records = records.filter(pk__in=ids.subquery(blank.records))
    found = open_suggestions(records).filter(confidence__gte=min_confidence)
    return found.filter(category=category) if category else found


def decline(suggestions: QuerySet[Suggestion]) -> int:
    """Stops offering the suggestions, and returns how many there were."""
    return suggestions.update(is_declined=True)


def accept(workspace: Workspace, suggestions: QuerySet[Suggestion]) -> int:
    """Gives the records their suggested categories, and returns how many changed.

    A record that has been given a category meanwhile keeps it.
    """
    chosen, now, count = list(suggestions.values_list("pk", flat=True)), timezone.now(), 0
    for start in range(0, len(chosen), BATCH):
        with writing(workspace.pk):
            some = workspace.suggestions.filter(pk__in=chosen[start : start + BATCH])
            still_open = some.filter(feedback__category="")
            records = defaultdict(list)
            for pk, category in still_open.values_list("pk", "category"):
                records[category].append(pk)
            for category, own in records.items():
                count += set_category(workspace, own, category)
                # Afterwards, since setting a category takes it for a person's own.
                workspace.suggestions.filter(pk__in=own).update(accepted_at=now)
    return count


def on_category_chosen(records: Sequence[int], **_: Any) -> None:
    """Notes that these records' categories are no longer guesses."""
    accepted = Suggestion.objects.filter(pk__in=ids.subquery(records), accepted_at__isnull=False)
    accepted.update(accepted_at=None)


def last_accepted(workspace: Workspace) -> QuerySet[Suggestion]:
    """Returns the last batch that was accepted, less records whose category has changed."""
    accepted = _guesses(workspace).exclude(accepted_at=Suggestion.LONG_AGO)
    return accepted.filter(
        accepted_at=Subquery(accepted.order_by("-accepted_at").values("accepted_at")[:1])
    )


def undo(workspace: Workspace, accepted_at: datetime) -> int:
    """Takes the category off the records that were given it then, unless it has changed since."""
    accepted = workspace.suggestions.filter(accepted_at=accepted_at)
    unchanged = accepted.filter(feedback__category=F("category")).values_list("pk", flat=True)
    count = 0
    while True:
        with writing(workspace.pk):
            if not (some := list(unchanged[:BATCH])):
                accepted.update(accepted_at=None)
                return count
            count += set_category(workspace, some, "")


def _guesses(workspace: Workspace) -> QuerySet[Suggestion]:
    """Returns the accepted suggestions that are still their records' categories."""
    return workspace.suggestions.filter(accepted_at__isnull=False, feedback__category=F("category"))


def _examples(deployment: Deployment) -> tuple[list[str], Vectors, Ids]:
    """Returns the category names, and the vectors and labels to train on.

    Each text is taken once, so that none is both learned from and tested on. Accepted guesses
    are left out: it would only be agreeing with itself.
    """
    workspace = deployment.workspace
    own = workspace.feedback.exclude(pk__in=_guesses(workspace).values("pk"))
    labelled = own.exclude(category="").values("text_hash")
    distinct = labelled.annotate(first=Min("id"), name=Min("category")).order_by("text_hash")
    known = dict(distinct.values_list("first", "name")[:MAX_EXAMPLES])
    records, vectors = stored_vectors.record_vectors(deployment, np.array(list(known), np.int64))
    found = [known[pk] for pk in records.tolist()]
    common = Counter(found).most_common(MAX_CATEGORIES)
    numbers = {name: n for n, (name, size) in enumerate(common) if size >= MIN_RECORDS}
    if len(numbers) < 2:
        raise runs.NotEnoughData(
            f"Suggestions need two categories with {MIN_RECORDS} different texts or more each. "
            "Accepted suggestions do not count."
        )
    labels = np.array([numbers.get(name, -1) for name in found])
    return list(numbers), vectors[labels >= 0], labels[labels >= 0]


def _evaluate(vectors: Vectors, labels: Ids) -> dict[str, float | None]:
    """Measures a classifier on held-out examples."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    held = shuffled[np.argsort(labels[shuffled], kind="stable")][::HELD_OUT]
    rest = np.setdiff1d(shuffled, held)
    guesses, confidence = Classifier.learn(vectors[rest], labels[rest]).suggest(vectors[held])
    right, is_offered = guesses == labels[held], confidence >= CONFIDENT
    return {
        "tested": len(held),
        "accuracy": float(right.mean()),
        "offered": float(is_offered.mean()),
        "accuracy_when_offered": float(right[is_offered].mean()) if is_offered.any() else None,
    }


def _suggest(
    workspace: Workspace, classifier: Classifier, names: list[str], records: Ids, vectors: Vectors
) -> None:
    labels, confidence = classifier.suggest(vectors)
    with writing(workspace.pk):
        # One that has been accepted meanwhile must stay, or it would pass for a person's label.
        these = workspace.feedback.filter(category="", pk__in=ids.subquery(records))
        blank = set(ids.from_queryset(these).tolist())
        old = Suggestion.objects.filter(pk__in=ids.subquery(blank))
        declined = set(old.filter(is_declined=True).values_list("pk", "category"))
        rows = [
            (pk, workspace.pk, names[label], sure, (pk, names[label]) in declined)
            for pk, label, sure in zip(records.tolist(), labels, confidence.tolist(), strict=True)
            if pk in blank
        ]
        columns = ["workspace_id", "category", "confidence", "is_declined"]
        bulk_rows.replace(workspace, old, columns, rows)
