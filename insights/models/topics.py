"""Topics that people follow and teach."""

from django.db import models
from django.urls import reverse

from feedback.models import Feedback
from insights.models.themes import NAME, Theme
from search.models import ModelVersion
from workspaces.models import User, Workspace

URL = 500


class Topic(models.Model):
    """A search or a theme that people follow. It learns from marks."""

    class Status(models.TextChoices):
        OPEN = "open", "Open"
        IN_PROGRESS = "in-progress", "In progress"
        FIXED = "fixed", "Fixed"
        WONT_FIX = "wont-fix", "Won’t fix"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="topics")
    name = models.CharField(max_length=NAME)
    query = models.TextField()
    # The theme that it follows. It then starts from that theme's statements, and not a search's.
    theme = models.OneToOneField(Theme, models.SET_NULL, null=True, related_name="topic")
    parameters = models.JSONField(default=dict)  # The search's filters and strictness.
    alerts_on_match = models.BooleanField(default=True)
    # Rises with each mark. The fields after it are those of the last count.
    revision = models.PositiveIntegerField(default=1)
    counted_revision = models.PositiveIntegerField(default=0)
    version = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    turnover = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    status = models.CharField(max_length=11, choices=Status, default=Status.OPEN)
    notes = models.TextField(blank=True)
    ticket_url = models.URLField(max_length=URL, blank=True)

    # A check is of the records that there were when it began: so many, with ids up to this one.
    check_began_at = models.DateTimeField(null=True)
    check_size = models.PositiveIntegerField(default=0)
    check_up_to = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("topic", args=[self.workspace.slug, self.pk])

    @property
    def is_counting(self) -> bool:
        return self.revision != self.counted_revision


class TopicMark(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="marks")
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="+")
    is_match = models.BooleanField()
    # Where the statement that a yes is about begins. Null leaves it to the record's likeliest.
    start = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "feedback"], name="marked_once")]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"


class Tag(models.Model):
    """A record that may be about a topic. From a likelihood of MATCH it counts."""

    MATCH = 0.5

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="tags", db_index=False)
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="tags")
    likelihood = models.FloatField()
    # The record's statement that is likeliest to be about it. Null until the topic is next counted.
    start = models.PositiveIntegerField(null=True)
    end = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "feedback"], name="tagged_once")]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"


class Draw(models.Model):
    """A record that was drawn at random to check a topic's count, and the answer about it.

    Its numbers are those of that moment, so nothing that is learned later can bias the check.
    """

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="draws")
    # An answer outlives its record, since the later draws depend on it.
    feedback = models.ForeignKey(Feedback, models.SET_NULL, null=True, related_name="+")
    start = models.PositiveIntegerField()  # Of its likeliest statement.
    chance = models.FloatField()  # That this record would be the one drawn.
    likelihood = models.FloatField()  # That it matches.
    # The matches that were expected among the records not drawn before it, and how far one draw
    # was expected to be out, squared.
    expected = models.FloatField()
    variance = models.FloatField()
    is_match = models.BooleanField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "feedback"], name="drawn_once")]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"
