"""Changes to many records at once."""

import json
from collections.abc import Callable, Iterable, Sequence

from django.db.models import QuerySet

from feedback.models import Feedback, Rejection
from feedback.signals import erased
from workspaces.database import IS_POSTGRES, writing
from workspaces.models import Workspace

# Short transactions let other writers in between.
BATCH = 2_000


def set_category(workspace: Workspace, ids: Sequence[int], category: str) -> int:
    return _in_batches(workspace, ids, lambda records: records.update(category=category))


def erase(workspace: Workspace, ids: Sequence[int]) -> int:
    """Delete records for good, with their vectors and the earlier values kept for an undo."""
    deleted = _in_batches(
        workspace, ids, lambda records: records.only("id").delete()[1].get(Feedback._meta.label, 0)
    )
    erased.send(Feedback)
    return deleted


def erase_rejected_rows(workspace: Workspace, values: Iterable[str]) -> None:
    """A customer's rows that were rejected never became records, but still hold their words."""
    for value in values:
        rows = Rejection.objects.filter(job__workspace=workspace)
        as_stored = json.dumps(value, ensure_ascii=not IS_POSTGRES)
        rows.filter(cells__icontains=f": {as_stored}").update(cells={})


def _in_batches(
    workspace: Workspace, ids: Sequence[int], change: Callable[[QuerySet[Feedback]], int]
) -> int:
    count = 0
    for start in range(0, len(ids), BATCH):
        with writing(workspace.pk):
            count += change(workspace.feedback.filter(pk__in=ids[start : start + BATCH]))
    return count
