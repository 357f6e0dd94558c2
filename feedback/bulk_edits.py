"""Changes to many records at once."""

import json
from collections import defaultdict
from collections.abc import Sequence

from core.database import writing
from feedback import revisions
from feedback.models import Feedback
from feedback.signals import category_chosen
from workspaces.models import Workspace

# Short transactions let other writers in between.
BATCH = 2_000


def set_category(workspace: Workspace, ids: Sequence[int], category: str) -> int:
    """Sets the records' category as an edit, and returns how many were found."""
    count = 0
    for start in range(0, len(ids), BATCH):
        with writing(workspace.pk):
            records = workspace.feedback.filter(pk__in=ids[start : start + BATCH])
            # Most share their history, so a few statements change them all.
            alike = defaultdict(list)
            for pk, *former in records.values_list("id", "category", "overridden"):
                alike[json.dumps(former)].append(pk)
                count += 1
            for history, own in alike.items():
                old, overridden = json.loads(history)
                _replace_category(workspace, own, old, overridden, category)
                category_chosen.send(Feedback, workspace_id=workspace.pk, records=own)
    return count


def _replace_category(
    workspace: Workspace, ids: list[int], old: str, overridden: dict[str, list[str]], new: str
) -> None:
    if old != new:
        example = Feedback(category=old, overridden=overridden)
        revisions.apply(example, revisions.overrides(example, {"category": new}))
        workspace.feedback.filter(pk__in=ids).update(category=new, overridden=example.overridden)
        revisions.remove_from_undo_log(dict.fromkeys(ids, ("category",)))
