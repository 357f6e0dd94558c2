from dataclasses import fields
from typing import Any

from django.db import models

from feedback.models import Feedback
from search.encoders import catalogue
from search.encoders.spec import ModelSpec, Origin
from workspaces.models import Workspace

SPEC_FIELDS = [field.name for field in fields(ModelSpec)]


class ModelVersion(models.Model):
    """One vector space. It never changes: other settings make another version."""

    provider = models.CharField(max_length=40)
    name = models.CharField(max_length=1024)
    revision = models.CharField(max_length=64)
    dimension = models.PositiveIntegerField()
    token_limit = models.PositiveIntegerField()
    pooling = models.CharField(max_length=80, blank=True)
    query_prefix = models.TextField(blank=True)
    passage_prefix = models.TextField(blank=True)
    licence = models.CharField(max_length=255, blank=True)
    languages = models.TextField(blank=True)
    fingerprint = models.TextField(blank=True, editable=False)
    # Those of search.encoders.spec.Settings that a person chose.
    chosen = models.JSONField(default=dict, editable=False)
    # For one that was trained here: its base, method, settings, data counts and verdict.
    training = models.JSONField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.name} ({self.revision[:7]})"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError("A model version cannot be changed.")
        super().save(*args, **kwargs)

    @property
    def title(self) -> str:
        return catalogue.short(self.name)

    @property
    def is_hosted(self) -> bool:
        return self.provider == Origin.HOSTED

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec(**{name: getattr(self, name) for name in SPEC_FIELDS})


class Deployment(models.Model):
    """A model version at work in one workspace."""

    class State(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        ACTIVE = "active"
        RETIRED = "retired"
        FAILED = "failed"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="deployments")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="deployments")
    state = models.CharField(max_length=10, choices=State, default=State.BUILDING)
    # The fields of search.query.thresholds.Calibration. Derived, so it is safe to clear.
    calibration = models.JSONField(default=dict, editable=False)
    fixed_threshold = models.FloatField(null=True, blank=True)

    is_paused = models.BooleanField("paused", default=False)
    error = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True, editable=False)
    # How many processes in a row have begun their first batch and not come to its end.
    attempts = models.PositiveSmallIntegerField(default=0, editable=False)
    records_a_second = models.FloatField(default=0, editable=False)
    # What a hosted provider has charged for embedding records.
    tokens = models.PositiveBigIntegerField(default=0)
    token_budget = models.PositiveBigIntegerField(null=True, blank=True)

    # A hosted model whose vectors are of whole records, until an admin accepts the cost.
    awaits_splitting = models.BooleanField(default=False, editable=False)
    # The local model that reads tone for a hosted one.
    tone_version = models.ForeignKey(
        ModelVersion, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # The first rises with each correction of a tone, and the worker brings the second level.
    tone_revision = models.PositiveIntegerField(default=0, editable=False)
    learned_tone_revision = models.PositiveIntegerField(default=0, editable=False)

    created_at = models.DateTimeField(auto_now_add=True)
    activated_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "version"], name="deployed_once"),
            models.UniqueConstraint(
                fields=["workspace"], condition=models.Q(state="active"), name="one_active"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.version.name} in {self.workspace}"

    @property
    def title(self) -> str:
        """The name to show, with a number if the workspace has two versions of that name."""
        twins = self.workspace.deployments.filter(version__name=self.version.name)
        return self.version.title + (f" (no. {self.pk})" if twins.count() > 1 else "")

    @property
    def state_in_words(self) -> str:
        words = {"building": "Being prepared", "active": "In use", "retired": "Used before"}
        return words.get(self.state, self.get_state_display())

    @property
    def is_active(self) -> bool:
        return self.state == self.State.ACTIVE

    def change(self, *only_in: str, **fields: Any) -> bool:
        """Updates the fields. False if the deployment is gone, or in none of the given states."""
        row = Deployment.objects.filter(pk=self.pk, state__in=only_in or self.State.values)
        changed = row.update(**fields)
        vars(self).update(Deployment.objects.filter(pk=self.pk).values().first() or {})
        return bool(changed)

    def embeddings(self) -> "models.QuerySet[Embedding]":
        return Embedding.objects.filter(workspace=self.workspace_id, version=self.version_id)


class Embedding(models.Model):
    """A statement, `feedback.full_text[start:end]`, and its unit vector (little-endian float32)."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+", db_index=False)
    feedback = models.ForeignKey(
        Feedback, models.CASCADE, related_name="embeddings", db_index=False
    )
    part = models.PositiveIntegerField()
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    content_hash = models.CharField(max_length=32)  # Of the text that the model was given.
    vector = models.BinaryField()
    length = models.FloatField()  # Of the model's own output.
    # These three are null for a longer passage, whose record has yet to be split into statements.
    tone = models.SmallIntegerField(null=True)  # Its place in search.statements.tone.TONES.
    certainty = models.FloatField(null=True)
    words = models.BinaryField(null=True)  # See search.index.terms.signature.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["feedback", "version", "part"], name="embedded_once")
        ]
        indexes = [
            models.Index(fields=["workspace", "version"], name="embedding_by_space"),
            models.Index(fields=["content_hash", "workspace", "version"], name="embedding_by_text"),
        ]

    def __str__(self) -> str:
        return f"Part {self.part} of record {self.feedback_id}"


class Pending(models.Model):
    """A record that a deployment has yet to embed or, with an `error`, could not.

    It is written in the transaction that stores the text and removed in the one that stores
    the vectors, so no crash can lose or repeat the work.
    """

    class Reason(models.IntegerChoices):
        """Why a record waits, in the order in which the reasons are served."""

        NEW_TEXT = 0
        BACKFILL = 1
        REQUESTED = 2
        SPLITTING = 3

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="queue", db_index=False)
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="pending", db_index=False)
    reason = models.SmallIntegerField(choices=Reason)
    error = models.TextField(blank=True)
    # Names the lock of the worker that is encoding it. See search.embed.claims.
    slot = models.SmallIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["feedback", "deployment"], name="queued_once")
        ]
        indexes = [
            models.Index(fields=["deployment", "error", "reason"], name="queue_order"),
            models.Index(
                fields=["deployment", "slot"], condition=models.Q(slot__gt=0), name="queue_claimed"
            ),
        ]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"


class Unindexed(models.Model):
    """A record of a large write, whose words the worker has yet to index."""

    feedback = models.OneToOneField(Feedback, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"Record {self.pk}"


class ToneCorrection(models.Model):
    """A statement's tone as an editor set it. It outlasts new models and edits elsewhere."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    feedback = models.ForeignKey(
        Feedback, models.CASCADE, related_name="tone_corrections", db_index=False
    )
    statement_hash = models.CharField(max_length=32)
    tone = models.CharField(max_length=9)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["feedback", "statement_hash"], name="corrected_once")
        ]

    def __str__(self) -> str:
        return f"A statement of record {self.feedback_id}"
