"""Emerging issues, alerts, and their way to people."""

import base64
import secrets

from django.db import models
from django.template.defaultfilters import pluralize
from django.urls import reverse

from feedback.models import Feedback
from insights.models.themes import Theme
from insights.models.topics import Topic
from workspaces.models import Workspace


def records_url(workspace: Workspace, group: str, pk: int) -> str:
    return f"{reverse('search', args=[workspace.slug])}?{group}={pk}"


class Issue(models.Model):
    """Recent records that are like each other and like nothing before."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="issues")
    label = models.TextField()
    records = models.ManyToManyField(Feedback, related_name="issues")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return records_url(self.workspace, "issue", self.pk)


class Alert(models.Model):
    class Kind(models.TextChoices):
        SPIKE = "spike"
        ISSUE = "issue", "Emerging issue"
        MATCH = "match", "New match"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=5, choices=Kind)
    # Its subject is one of these three.
    theme = models.ForeignKey(Theme, models.CASCADE, null=True, related_name="alerts")
    topic = models.ForeignKey(Topic, models.CASCADE, null=True, related_name="alerts")
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, related_name="alerts")
    records = models.ManyToManyField(Feedback, related_name="alerts")
    size = models.PositiveIntegerField()
    expected = models.FloatField(null=True)
    is_dismissed = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField(auto_now=True)  # When a spike was last found to go on.

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.subject}"

    def get_absolute_url(self) -> str:
        return records_url(self.workspace, "alert", self.pk)

    @property
    def subject(self) -> str:
        return str(self.theme or self.topic or self.issue)

    @property
    def summary(self) -> str:
        records = f"{self.size:,} record{pluralize(self.size)}"
        if self.expected is not None:
            usual = f"about {self.expected:,.0f}" if self.expected >= 1 else "less than one"
            return f"{records} in a week, where {usual} would be usual."
        return f"{records} unlike earlier feedback." if self.issue_id else f"{records} just in."


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(24)).decode()


class Channel(models.Model):
    """Somewhere outside the app that alerts go to."""

    class Kind(models.TextChoices):
        EMAIL = "email", "E-mail"
        WEBHOOK = "webhook"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="channels")
    kind = models.CharField(max_length=7, choices=Kind)
    address = models.CharField(max_length=2000)
    events = models.JSONField()  # Kinds of alert.
    secret = models.CharField(max_length=40, default=new_secret)
    site = models.TextField()  # The address at which its maker reached this site, for links.

    def __str__(self) -> str:
        return self.address

    @property
    def last_error(self) -> str:
        last = self.deliveries.filter(attempts__gt=0).order_by("id").last()
        if not last or not last.error:
            return ""
        return f"{last.error} {'It will be tried again.' if last.due_at else 'It was given up.'}"


class Delivery(models.Model):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True, db_index=True)  # None once sent, or given up.
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Delivery {self.pk}"
