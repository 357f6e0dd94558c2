"""Counts the names that a workspace's metadata has, so that the filter can offer all of them."""

from collections import Counter
from collections.abc import Collection

from django.db import connection

from core import sql
from feedback import limits
from feedback.batches import batches
from feedback.models import FieldName
from workspaces.models import Workspace

# As many as a file can have columns. A record with more would crowd out everyone else's.
MAX_PER_RECORD = 2_000
MAX_KEPT = 5_000
OFFERED_CHARACTERS = 100_000


def countable(names: Collection[str]) -> list[str]:
    """Returns those of a record's metadata names that can be offered as filters."""
    if len(names) > MAX_PER_RECORD:
        return []
    return [name for name in names if 0 < len(name) <= limits.LABEL]


def update_counts(workspace_id: int, changes: Counter[str]) -> None:
    """Adds to each name's uses. The caller is the workspace's one writer."""
    if not any(changes.values()):
        return
    own = FieldName.objects.filter(workspace=workspace_id)
    known = dict(own.values_list("name", "id"))
    with connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE feedback_fieldname SET uses = uses + %s WHERE id = %s",
            [(changes[name], known[name]) for name in known if changes[name]],
        )
    common = changes.most_common(MAX_KEPT)
    new = [(workspace_id, name, uses) for name, uses in common if uses > 0 and name not in known]
    if new := new[: max(MAX_KEPT - len(known), 0)]:
        sql.insert(connection, "feedback_fieldname", ["workspace_id", "name", "uses"], new)
    if any(changes[name] < 0 for name in known):
        own.filter(uses__lte=0).delete()


def offered(workspace: Workspace) -> list[str]:
    """Returns the metadata names in alphabetical order: the commonest, if there are too many."""
    names = workspace.field_names.order_by("-uses", "id").values_list("name", flat=True)
    return sorted(
        next(batches(names, len, MAX_PER_RECORD, OFFERED_CHARACTERS), []), key=str.casefold
    )
