"""Saves the extracts' blocks in the database, so that a new process need not read every row."""

from django.db.models import Exists, OuterRef

from core.database import writing
from feedback.extracts.extract import EXTRACTS, Extract
from feedback.models import SavedBlock, Stamp
from workspaces.models import Workspace

BLOCKS_AT_ONCE = 20


def save_some() -> bool:
    """Save some of the blocks that have changed. Return whether there may be more."""
    has_more = False
    for extract in EXTRACTS:
        saved = SavedBlock.objects.filter(
            workspace=OuterRef("workspace"),
            source=extract.table,
            block=OuterRef("block"),
            extract=extract.name,
            stamp=OuterRef("value"),
        )
        unsaved = Stamp.objects.filter(~Exists(saved), source=extract.table)
        stamps = list(unsaved.order_by("workspace", "block")[:BLOCKS_AT_ONCE])
        kept = [_save(extract, stamp) for stamp in stamps]
        # A block that changes as it is read waits for the next round.
        has_more |= len(kept) == BLOCKS_AT_ONCE and any(kept)
    return has_more


def tidy() -> None:
    """Delete what is left of deleted workspaces, and of extracts that are no longer made."""
    for model in (Stamp, SavedBlock):
        model.objects.exclude(workspace__in=Workspace.objects.all()).delete()
    SavedBlock.objects.exclude(extract__in=[extract.name for extract in EXTRACTS]).delete()


def _save(extract: Extract, stamp: Stamp) -> bool:
    data = extract.read_block(stamp.workspace_id, stamp.block)
    place = {"workspace_id": stamp.workspace_id, "source": extract.table, "block": stamp.block}
    with writing(stamp.workspace_id):
        # Or it could bring back what a deletion has just removed.
        if is_current := Stamp.objects.filter(pk=stamp.pk, value=stamp.value).exists():
            SavedBlock.objects.filter(**place, extract=extract.name).delete()
            SavedBlock.objects.create(**place, extract=extract.name, stamp=stamp.value, data=data)
    return is_current
