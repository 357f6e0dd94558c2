"""The signals by which other apps follow changes to records."""

from collections.abc import Sequence
from typing import NamedTuple

from django.dispatch import Signal


class Removal(NamedTuple):
    """What has just left a workspace's records."""

    workspace_id: int
    texts: list[str]
    # False when an import replaced it, or was undone. Its file may well be imported again.
    for_good: bool = True
    # For each deleted record: its external id, its text and the import that created it.
    records: Sequence[tuple[str, str, int | None]] = ()


# Sent inside the writing transaction with `workspace_id`, `created` and `edited` (record ids).
text_changed = Signal()

# Sent inside the writing transaction with a `removal`. Whatever copies words must then drop them.
text_removed = Signal()

# Sent inside the writing transaction with `workspace_id` and `records` (ids), when their category
# has been set on a page or through the API.
category_chosen = Signal()

# Sent with `workspace_id` when work on an import has stopped, whatever became of it.
import_ended = Signal()

# Sent when a deletion or a cleanup of many batches is over.
removals_ended = Signal()

# Sent with `workspace_id` when an attachment waits to be read.
attachment_queued = Signal()
