from insights.models.alerts import Alert, Channel, Delivery, Issue, new_secret
from insights.models.events import Event
from insights.models.runs import Arrival, Run
from insights.models.suggestions import Suggestion
from insights.models.themes import NAME, Mention, Move, Placement, Theme
from insights.models.topics import Tag, Topic, TopicMark

__all__ = [
    "NAME",
    "Alert",
    "Arrival",
    "Channel",
    "Delivery",
    "Event",
    "Issue",
    "Mention",
    "Move",
    "Placement",
    "Run",
    "Suggestion",
    "Tag",
    "Theme",
    "Topic",
    "TopicMark",
    "new_secret",  # The first migration finds it here.
]
