import hashlib
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from feedback import languages, limits
from feedback.signals import text_changed
from jobs.models import Job, State
from workspaces.database import writing
from workspaces.models import Workspace

BREAK = "\n\n"
NOT_ENGLISH = ~models.Q(detected_language="") & ~models.Q(detected_language=languages.ENGLISH)


def fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


class Feedback(models.Model):
    """Change text through `save()` or `feedback.ingest`: `update()` would not re-embed it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="feedback")
    external_id = models.CharField("external ID", max_length=limits.LABEL, blank=True)
    text = models.TextField(max_length=limits.TEXT)
    # What its attachments say, in paragraphs that each follow BREAK. Searches read both texts.
    attached_text = models.TextField(blank=True, editable=False)
    text_hash = models.CharField(max_length=32, editable=False)
    source = models.CharField(max_length=limits.LABEL, blank=True)
    category = models.CharField(max_length=limits.LABEL, blank=True)
    rating = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(-limits.RATING), MaxValueValidator(limits.RATING)],
    )
    language = models.CharField(max_length=limits.LANGUAGE, blank=True)
    # Of the text itself. `language` may be stated, and is then often that of the writer's device.
    detected_language = models.CharField(max_length=3, blank=True, editable=False)
    submitted_at = models.DateTimeField(null=True, blank=True)
    metadata = models.JSONField(default=dict, blank=True)
    # Recognises an imported row that has no id when its file is imported again.
    row_key = models.CharField(max_length=32, blank=True, editable=False)
    imported_by = models.ForeignKey(
        "Import", models.SET_NULL, null=True, editable=False, related_name="records"
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "record"
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "external_id", "source"],
                condition=~models.Q(external_id=""),
                name="external_id_once",
            ),
            models.UniqueConstraint(
                fields=["workspace", "row_key"], condition=~models.Q(row_key=""), name="row_once"
            ),
        ]
        indexes = [
            models.Index(fields=["workspace", field], name=f"feedback_by_{field}")
            for field in ["source", "category", "language", "rating", "submitted_at"]
        ] + [
            models.Index(
                fields=["workspace", "detected_language"],
                condition=NOT_ENGLISH,
                name="feedback_not_english",
            )
        ]

    def __str__(self) -> str:
        return f"Record {self.pk}"  # Not its text, which the admin's log would keep for ever.

    def save(self, *args: Any, **kwargs: Any) -> None:
        if {"text", "language", "attached_text"} & set(fields := kwargs.get("update_fields") or []):
            kwargs["update_fields"] = {*fields, "text_hash", "language", "detected_language"}
        with writing(self.workspace_id):
            stored = Feedback.objects.filter(pk=self.pk)
            if "attached_text" not in fields:  # A worker may have written it meanwhile.
                self.attached_text = stored.values_list("attached_text", flat=True).first() or ""
            self.text_hash = fingerprint(self.full_text)
            columns = "text_hash", "language", "detected_language"
            before, language, detected = stored.values_list(*columns).first() or ("", "", "")
            stated = None if self.language == language else self.language
            vars(self).update(languages.fields(self.full_text, stated, language, detected))
            super().save(*args, **kwargs)
            if before != self.text_hash:
                created, edited = ([], [self.pk]) if before else ([self.pk], [])
                text_changed.send(
                    Feedback, workspace_id=self.workspace_id, created=created, edited=edited
                )

    def get_absolute_url(self) -> str:
        return reverse("record", args=[self.workspace.slug, self.pk])

    @property
    def full_text(self) -> str:
        return self.text + self.attached_text

    def excerpt(self) -> str:
        return Truncator(self.full_text.strip()[:200]).chars(100) or "An attachment"

    def clashes(self) -> bool:
        """Whether another record already has this source and external id."""
        twins = Feedback.objects.filter(
            workspace=self.workspace_id, source=self.source, external_id=self.external_id
        )
        return twins.exclude(external_id="").exclude(pk=self.pk).exists()


class Import(Job):
    """One file. `done` and `total` count its rows; the other counts are of what became of them."""

    COUNTS = ["created", "updated", "unchanged", "skipped", "rejected"]

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="imports")
    name = models.CharField(max_length=200)
    upload = models.CharField(max_length=32)
    # The fields of feedback.importing.plan's Choices, Plan and, for the next file, Choices again.
    choices = models.JSONField(default=dict)
    plan = models.JSONField(default=dict)
    memory = models.JSONField(default=dict)
    signature = models.CharField(max_length=32, blank=True)
    notes = models.JSONField(default=list)
    was_previewed = models.BooleanField(default=False)

    created = models.PositiveBigIntegerField(default=0)
    updated = models.PositiveBigIntegerField(default=0)
    unchanged = models.PositiveBigIntegerField(default=0)
    skipped = models.PositiveBigIntegerField(default=0)
    rejected = models.PositiveBigIntegerField(default=0)

    # The earlier imports whose records this file had too.
    builds_on = models.JSONField(default=list)
    is_undoing = models.BooleanField(default=False)
    undone = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.workspace.slug, self.pk])

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in self.COUNTS}

    @property
    def state_in_words(self) -> str:
        if self.undone or (self.is_undoing and self.is_unfinished):
            return "Undone" if self.undone else "Undoing"
        running = "Importing" if self.plan else "Checking the file"
        words = {
            "draft": "Not imported yet",
            "queued": "Waiting",
            "running": running,
            "done": "Imported",
        }
        return words.get(self.state, self.get_state_display())

    @property
    def can_be_corrected(self) -> bool:
        """Until the plan is settled, nothing has been stored."""
        return self.state in (State.DRAFT, State.FAILED) and not self.plan

    @property
    def can_be_undone(self) -> bool:
        return bool(self.plan) and not self.is_unfinished and not self.undone


class Rejection(models.Model):
    job = models.ForeignKey(Import, models.CASCADE, related_name="rejections")
    line = models.PositiveBigIntegerField()
    column = models.TextField(blank=True)
    reason = models.TextField()
    cells = models.JSONField()

    def __str__(self) -> str:
        return f"Line {self.line}: {self.reason}"


class Change(models.Model):
    """The fields that an import changed in a record, kept so that it can be undone."""

    job = models.ForeignKey(Import, models.CASCADE, related_name="changes")
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="changes")
    before = models.JSONField()
    after = models.JSONField()

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"


class Attachment(models.Model):
    """A picture or a recording. Its file is in the data folder, under `key`."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="attachments")
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=200)
    key = models.CharField(max_length=32, unique=True)
    content_type = models.CharField(max_length=20)
    size = models.PositiveBigIntegerField()
    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    error = models.TextField(blank=True)
    text = models.TextField(blank=True)  # What was read or heard, or a person's correction of it.
    moments = models.JSONField(
        default=list
    )  # A place in `text`, and the second at which it is said.
    seconds = models.FloatField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["workspace", "state"], name="attachments_by_state")]

    def __str__(self) -> str:
        return f"Attachment {self.pk}"

    @property
    def is_image(self) -> bool:
        return self.content_type.startswith("image/")
