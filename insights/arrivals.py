"""Gives each new or edited text its theme, tags and suggestion, once it has been embedded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import connection

from core import ids, sql
from core.arrays import Ids
from core.database import writing
from insights import suggester
from insights.models import Arrival, Mention, Placement, Suggestion, TopicMark
from insights.themes import assignment
from insights.topics import tagger
from search.embed import backlog
from search.models import Deployment, Embedding
from workspaces.models import Workspace

BATCH = 2_000


def on_text_changed(
    workspace_id: int, created: Sequence[int], edited: Sequence[int], **_: Any
) -> None:
    Placement.objects.filter(pk__in=edited).delete()
    Mention.objects.filter(feedback__in=edited).delete()
    # An edited text has other statements than the one that was marked.
    TopicMark.objects.filter(feedback__in=edited).update(start=None)
    # An accepted one says where the record's category came from, so it stays.
    Suggestion.objects.filter(pk__in=edited, accepted_at=None).delete()
    queue(workspace_id, created, edited)


def on_tones_changed(workspace_id: int, records: Sequence[int], **_: Any) -> None:
    """Queues records to be placed again, since a theme has one tone."""
    queue(workspace_id, [], records)


def queue(workspace_id: int, new: Sequence[int], changed: Sequence[int]) -> None:
    rows = [(workspace_id, pk, True) for pk in new] + [(workspace_id, pk, False) for pk in changed]
    sql.insert(connection, Arrival._meta.db_table, ["workspace_id", "feedback_id", "is_new"], rows)


def are_waiting(workspace: Workspace) -> bool:
    """Tells whether more than one batch of arrivals is queued."""
    return Arrival.objects.filter(workspace=workspace)[BATCH:].exists()


def process_batch(deployment: Deployment) -> bool:
    """Processes one batch of embedded arrivals, and returns whether there was one."""
    workspace = deployment.workspace
    arrivals = Arrival.objects.filter(workspace=workspace).order_by("id")
    if not (first := list(arrivals.values_list("id", "feedback", "is_new")[:BATCH])):
        return False
    waiting = backlog.waiting(deployment).filter(feedback__in=[row[1] for row in first])
    unready = set(waiting.values_list("feedback", flat=True))
    if not (ready := [row for row in first if row[1] not in unready]):
        return False
    records, new = np.unique([row[1] for row in ready]), [pk for _, pk, is_new in ready if is_new]
    # After a large import, the runs that it set off have dealt with most of the records.
    changed = np.array([pk for _, pk, is_new in ready if not is_new], np.int64)
    assignment.place_arrivals(deployment, np.union1d(_lacking(Placement, records), changed))
    suggester.suggest_for_arrivals(deployment, np.union1d(_lacking(Suggestion, records), changed))
    embedded = Embedding.objects.filter(
        feedback__in=ids.subquery(records), version=deployment.version_id, part=0
    )
    records = np.sort(ids.from_queryset(embedded, "feedback_id"))
    found = tagger.score_arrivals(deployment, records)
    # Together, so that a match is announced once however this is interrupted.
    with writing(workspace.pk):
        tagger.tag_arrivals(found, records, new)
        arrivals.filter(pk__in=ids.subquery(row[0] for row in ready)).delete()
    return True


def _lacking(model: type[Placement | Suggestion], records: Ids) -> Ids:
    rows = model.objects.filter(pk__in=ids.subquery(records))
    return records[~np.isin(records, ids.from_queryset(rows, "feedback_id"))]
