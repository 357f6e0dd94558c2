"""Dated events, which charts mark."""

from django.db import models

from insights.models.themes import NAME
from insights.models.topics import Topic
from workspaces.models import Workspace


class Event(models.Model):
    """Something that may have changed the feedback, such as a release or a fix."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="events")
    date = models.DateField()
    name = models.CharField(max_length=NAME)
    # With a topic, it shows only on the charts of that topic and of the theme that it follows.
    topic = models.ForeignKey(Topic, models.CASCADE, null=True, related_name="events")

    def __str__(self) -> str:
        return self.name
