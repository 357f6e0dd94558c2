import hashlib
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from feedback import limits
from feedback.signals import text_changed
from workspaces.models import Workspace


def fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


class Feedback(models.Model):
    """Change text through `save()` or `feedback.ingest`: `update()` would not re-embed it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="feedback")
    external_id = models.CharField("external ID", max_length=limits.LABEL, blank=True)
    text = models.TextField(max_length=limits.TEXT)
    text_hash = models.CharField(max_length=32, editable=False)
    source = models.CharField(max_length=limits.LABEL, blank=True)
    category = models.CharField(max_length=limits.LABEL, blank=True)
    rating = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(-limits.RATING), MaxValueValidator(limits.RATING)],
    )
    language = models.CharField(max_length=limits.LANGUAGE, blank=True)
    submitted_at = models.DateTimeField(null=True, blank=True)
    metadata = models.JSONField(default=dict, blank=True)
    # Recognises an imported row that has no id when its file is imported again.
    row_key = models.CharField(max_length=32, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "record"
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "external_id", "source"],
                condition=models.Q(external_id__gt=""),
                name="external_id_once",
            ),
            models.UniqueConstraint(
                fields=["workspace", "row_key"], condition=models.Q(row_key__gt=""), name="row_once"
            ),
        ]
        indexes = [
            models.Index(fields=["workspace", field], name=f"feedback_by_{field}")
            for field in ["source", "category", "language", "rating", "submitted_at"]
        ]

    def __str__(self) -> str:
        return Truncator(self.text[:200]).chars(80)

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.text_hash = fingerprint(self.text)
        if (fields := kwargs.get("update_fields")) is not None and "text" in fields:
            kwargs["update_fields"] = {*fields, "text_hash"}
        with transaction.atomic():
            stored = Feedback.objects.filter(pk=self.pk).values_list("text_hash", flat=True)
            before = stored.first()
            super().save(*args, **kwargs)
            if before != self.text_hash:
                created, edited = ([], [self.pk]) if before else ([self.pk], [])
                text_changed.send(
                    Feedback, workspace_id=self.workspace_id, created=created, edited=edited
                )

    def get_absolute_url(self) -> str:
        return reverse("record", args=[self.workspace.slug, self.pk])

    def clashes(self) -> bool:
        """Whether another record already has this source and external id."""
        twins = Feedback.objects.filter(
            workspace=self.workspace_id, source=self.source, external_id=self.external_id
        )
        return twins.filter(external_id__gt="").exclude(pk=self.pk).exists()
