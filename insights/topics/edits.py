"""Creates and changes the topics that people follow."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet

from core.database import writing
from core.errors import Refused
from insights import runs
from insights.models import NAME, Run, Theme, Topic
from workspaces.models import Membership, User, Workspace

MAX_TOPICS = 500


class TooManyTopics(Refused):
    """The workspace already follows as many topics as it can."""


def create_topic(workspace: Workspace, q: str, filters: dict[str, str], **fields: Any) -> Topic:
    """Saves the search `q` as a topic, and queues the counting of its matches."""
    if workspace.topics.count() >= MAX_TOPICS:
        raise TooManyTopics(f"A workspace can track {MAX_TOPICS} topics.")
    fields = {"name": q.strip()[:NAME]} | fields
    topic = workspace.topics.create(query=q, parameters=filters, **fields)
    runs.request(workspace, Run.Kind.TOPICS)
    return topic


def follow_theme(theme: Theme, **changes: Any) -> tuple[Topic, bool]:
    """Returns the topic that follows the theme, and whether it has just been made."""
    theme = theme.merged_into or theme
    with writing(theme.workspace_id):
        topic = Topic.objects.filter(theme=theme).first()
        is_new = topic is None
        topic = topic or create_topic(theme.workspace, theme.label[:NAME], {}, theme=theme)
        edit_topic(topic, changes)
    return topic, is_new


def edit_topic(topic: Topic, changes: Mapping[str, Any]) -> None:
    """Sets any of its name, `alerts_on_match` and follow-up. A followed theme is renamed too."""
    with writing(topic.workspace_id):
        Topic.objects.filter(pk=topic.pk).update(**changes)
        if topic.theme_id and changes.get("name", topic.name) != topic.name:
            Theme.objects.filter(pk=topic.theme_id).update(given_label=changes["name"])
            copy_labels(topic.workspace_id)
    for name, value in changes.items():
        setattr(topic, name, value)


def copy_labels(workspace_id: int) -> None:
    """Names the topics that follow themes as those are named now.

    Whatever changes a label calls it, since a label may hold the words of a deleted record.
    """
    following = Topic.objects.filter(workspace=workspace_id)
    for topic in following.exclude(theme=None).select_related("theme"):
        if topic.theme and {topic.name, topic.query} != {label := topic.theme.label[:NAME]}:
            following.filter(pk=topic.pk).update(name=label, query=label)


def possible_owners(workspace: Workspace) -> QuerySet[User]:
    """Returns those who can open the workspace."""
    is_member = Q(pk__in=workspace.memberships.values("user"))
    return User.objects.filter(is_member | Q(is_superuser=True), is_active=True).order_by(
        "username"
    )


def unfollow(topic: Topic) -> None:
    with writing(topic.workspace_id):
        topic.delete()


def on_member_removed(instance: Membership, **_: Any) -> None:
    owned = Topic.objects.filter(workspace=instance.workspace_id, owner=instance.user_id)
    owned.filter(owner__is_superuser=False).update(owner=None)
