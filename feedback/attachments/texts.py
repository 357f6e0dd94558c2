"""Makes what an attachment says a part of its record's text, and finds it there again."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any

from feedback import limits
from feedback.models import BREAK, Attachment, Feedback
from feedback.signals import erased
from workspaces.database import writing


def store(
    attachment: Attachment, only_in: Iterable[str] = Attachment.State.values, **fields: Any
) -> bool:
    with writing(attachment.workspace_id):
        if changed := Attachment.objects.filter(pk=attachment.pk, state__in=only_in).update(
            **fields
        ):
            _rejoin(attachment.feedback_id)
    return bool(changed)


def correct(attachment: Attachment, text: str) -> None:
    """Each moment stays with its words. A correction is never overwritten by a later reading."""
    text = limits.without_nul(text).replace("\r\n", "\n").strip()
    old, new = (list(re.finditer(r"\S+", each)) for each in [attachment.text, text])
    matcher = SequenceMatcher(None, [word[0] for word in old], [word[0] for word in new])
    kept = [
        (old[a + n].start(), new[b + n].start())
        for a, b, size in matcher.get_matching_blocks()
        for n in range(size)
    ]
    moments = {}
    for place, second in attachment.moments:
        before = bisect_right(kept, (place, len(text)))
        moments[kept[before - 1][1] if before and place else 0] = second
    store(
        attachment, text=text, moments=list(moments.items()), state=Attachment.State.DONE, error=""
    )


def remove(attachment: Attachment) -> None:
    """A record that was nothing else goes with it."""
    with writing(attachment.workspace_id):
        attachment.delete()
        _rejoin(attachment.feedback_id)
        Feedback.objects.filter(pk=attachment.feedback_id, text="", attachments=None).delete()
    erased.send(Feedback)


def located(record: Feedback, place: int) -> tuple[Attachment, float] | None:
    """The attachment that this place in the full text comes from, and the second in it."""
    start = len(record.text)
    for attachment in (each for each in record.attachments.all() if each.text):
        if start <= place < (start := start + len(BREAK) + len(attachment.text)):
            within = max(place - start + len(attachment.text), 0)
            return attachment, max((s for p, s in attachment.moments if p <= within), default=0)
    return None


def _rejoin(record_id: int) -> None:
    record = Feedback.objects.get(pk=record_id)
    record.attached_text = "".join(
        BREAK + each.text for each in record.attachments.exclude(text="")
    )
    record.save(update_fields=["attached_text"])
