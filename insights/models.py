import base64
import secrets

from django.db import models
from django.template.defaultfilters import pluralize
from django.urls import reverse

from feedback import limits
from feedback.models import Feedback
from jobs.models import Job, State
from search.models import ModelVersion
from workspaces.models import Workspace

NAME = 120


def records_url(workspace: Workspace, group: str, pk: int) -> str:
    return f"{reverse('search', args=[workspace.slug])}?{group}={pk}"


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


class Theme(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="themes")
    is_broad = models.BooleanField(default=False)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    is_filler = models.BooleanField(default=False)
    found_label = models.TextField(blank=True)
    # Record ids, so that a deleted record leaves no words here.
    quotes = models.JSONField(default=list)
    # The share of its records that repeat no other. Themes are ordered by those.
    variety = models.FloatField(default=1)
    given_label = models.CharField(max_length=NAME, blank=True)
    is_hidden = models.BooleanField(default=False)
    # It keeps its own records, so that a refresh recognises it and the merge can be undone.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("theme", args=[self.workspace.slug, self.pk])

    @property
    def label(self) -> str:
        return self.given_label or self.found_label


class Placement(models.Model):
    """A record's theme, if it is like any, and its place on the map, from 0 to GRID."""

    GRID = 65_535

    feedback = models.OneToOneField(Feedback, models.CASCADE, primary_key=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="placements")
    theme = models.ForeignKey(Theme, models.SET_NULL, null=True, related_name="placements")
    x = models.PositiveIntegerField()
    y = models.PositiveIntegerField()
    # The themes were found among the anchors, and every other record goes with its nearest ones.
    is_anchor = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["workspace"], condition=models.Q(is_anchor=True), name="anchors")
        ]

    def __str__(self) -> str:
        return f"Record {self.pk}"


class Topic(models.Model):
    """A saved search that learns from marks."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="topics")
    name = models.CharField(max_length=NAME)
    query = models.TextField()
    parameters = models.JSONField(default=dict)  # The search's filters and strictness.
    alerts_on_match = models.BooleanField(default=True)
    # Rises with each mark. The fields after it are those of the last count.
    revision = models.PositiveIntegerField(default=1)
    counted_revision = models.PositiveIntegerField(default=0)
    version = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    turnover = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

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

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "feedback"], name="tagged_once")]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"


class Suggestion(models.Model):
    feedback = models.OneToOneField(Feedback, models.CASCADE, primary_key=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="suggestions")
    category = models.CharField(max_length=limits.LABEL)
    confidence = models.FloatField()
    is_declined = models.BooleanField(default=False)
    # The same for all that were accepted together, so that they can be undone together.
    accepted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.category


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
