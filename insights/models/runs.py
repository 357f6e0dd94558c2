"""Analyses, and the new feedback that waits for them."""

from django.db import models
from django.urls import reverse

from feedback.models import Feedback
from jobs.models import Job, State
from search.models import ModelVersion
from workspaces.models import Workspace


class Run(Job):
    """One piece of analysis. `done` and `total` count records."""

    class Kind(models.TextChoices):
        THEMES = "themes", "Finding themes"
        TOPICS = "topics", "Counting topics"
        CATEGORIES = "categories", "Suggesting categories"
        TRENDS = "trends", "Looking for spikes and new issues"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runs")
    kind = models.CharField(max_length=10, choices=Kind)
    # What the workspace was like when it began, which tells when it is due again.
    version = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    parts = models.PositiveBigIntegerField(default=0)
    turnover = models.PositiveBigIntegerField(default=0)
    report = models.JSONField(default=dict)
    learned = models.BinaryField(default=b"")
    # It failed only for want of feedback or categories, which is usual in a new workspace.
    lacks_data = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["workspace", "kind", "id"], name="runs_by_kind")]

    def __str__(self) -> str:
        return self.get_kind_display()

    def get_absolute_url(self) -> str:
        page = "suggestions" if self.kind == self.Kind.CATEGORIES else self.kind
        return reverse(page, args=[self.workspace.slug])

    @property
    def can_be_retried(self) -> bool:
        """Whether it failed and is the last of its kind. Only the last one's results are used."""
        later = self.workspace.runs.filter(kind=self.kind, pk__gt=self.pk)
        return super().can_be_retried and not later.exists()

    @classmethod
    def latest(cls) -> models.QuerySet["Run"]:
        """Returns each workspace's last run of each kind."""
        last = cls._default_manager.values("workspace", "kind").annotate(last=models.Max("id"))
        return cls._default_manager.filter(pk__in=last.values("last"))

    @classmethod
    def failures(cls) -> models.QuerySet["Run"]:
        return cls.latest().filter(state=State.FAILED, lacks_data=False)


class Arrival(models.Model):
    """A text that has yet to be placed, tagged and given a suggestion."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="+")
    is_new = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["workspace", "id"], name="arrivals_in_order")]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"
