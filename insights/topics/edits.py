"""Creates and changes tracked topics."""

from collections.abc import Mapping
from typing import Any

from core.errors import Refused
from insights import runs
from insights.models import NAME, Run, Topic
from workspaces.models import Workspace

MAX_TOPICS = 500


class TooManyTopics(Refused):
    """The workspace already tracks as many topics as it can."""


def create_topic(
    workspace: Workspace,
    q: str,
    filters: dict[str, str],
    name: str = "",
    alerts_on_match: bool = True,
) -> Topic:
    """Saves the search `q` as a topic, and queues the counting of its matches."""
    if workspace.topics.count() >= MAX_TOPICS:
        raise TooManyTopics(f"A workspace can track {MAX_TOPICS} topics.")
    topic = workspace.topics.create(
        name=name or q.strip()[:NAME], query=q, parameters=filters, alerts_on_match=alerts_on_match
    )
    runs.request(workspace, Run.Kind.TOPICS)
    return topic


def edit_topic(topic: Topic, changes: Mapping[str, Any]) -> None:
    """Sets `name`, `alerts_on_match` or both."""
    topic.workspace.topics.filter(pk=topic.pk).update(**changes)
