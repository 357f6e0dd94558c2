"""Saves the extracts' blocks in the database, so that a new process need not read every row."""

from itertools import groupby
from operator import attrgetter

from django.db.models import Exists, OuterRef

from core.database import writing
from feedback.extracts.extract import BLOCKS_AT_ONCE, EXTRACTS, Extract
from feedback.models import SavedBlock, Stamp
from workspaces.models import Workspace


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
        saves = [
            _save(extract, list(own)) for _, own in groupby(stamps, attrgetter("workspace_id"))
        ]
        # A block that changes as it is read waits for the next round.
        has_more |= len(stamps) == BLOCKS_AT_ONCE and any(saves)
    return has_more


def tidy() -> None:
    """Delete what is left of deleted workspaces, and of extracts that are no longer made."""
    for model in (Stamp, SavedBlock):
        model.objects.exclude(workspace__in=Workspace.objects.all()).delete()
    SavedBlock.objects.exclude(extract__in=[extract.name for extract in EXTRACTS]).delete()


def _save(extract: Extract, stamps: list[Stamp]) -> bool:
    """Save some of one workspace's blocks, and return whether any was still as it was read."""
    workspace_id = stamps[0].workspace_id
    blocks = extract.read_blocks(workspace_id, [stamp.block for stamp in stamps])
    place = {"workspace_id": workspace_id, "source": extract.table, "extract": extract.name}
    with writing(workspace_id):
        # Any other could bring back what a deletion has just removed.
        now = Stamp.objects.in_bulk([stamp.pk for stamp in stamps])
        same = [each for each in stamps if each.pk in now and now[each.pk].value == each.value]
        SavedBlock.objects.filter(**place, block__in=[each.block for each in same]).delete()
        SavedBlock.objects.bulk_create(
            SavedBlock(**place, block=each.block, stamp=each.value, data=blocks[each.block])
            for each in same
        )
    return bool(same)
