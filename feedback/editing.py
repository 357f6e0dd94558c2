"""Changes to many records at once."""

import json
from collections.abc import Iterable, Iterator, Sequence

from django.db.models import QuerySet

from feedback.models import Feedback, Rejection
from feedback.signals import erased
from workspaces.models import Workspace

# Short transactions let other writers in between.
BATCH = 2_000


def set_category(workspace: Workspace, ids: Sequence[int], category: str) -> int:
    return sum(records.update(category=category) for records in _batches(workspace, ids))


def erase(workspace: Workspace, ids: Sequence[int]) -> int:
    """Delete records for good, with their vectors and the earlier values kept for an undo."""
    deleted = sum(
        records.only("id").delete()[1].get(Feedback._meta.label, 0)
        for records in _batches(workspace, ids)
    )
    erased.send(Feedback)
    return deleted


def erase_rejected_rows(workspace: Workspace, values: Iterable[str]) -> None:
    """A customer's rows that were rejected never became records, but still hold their words."""
    for value in values:
        rows = Rejection.objects.filter(job__workspace=workspace)
        rows.filter(cells__icontains=f": {json.dumps(value)}").update(cells={})


def _batches(workspace: Workspace, ids: Sequence[int]) -> Iterator[QuerySet[Feedback]]:
    for start in range(0, len(ids), BATCH):
        yield workspace.feedback.filter(pk__in=ids[start : start + BATCH])
