import hashlib
import json
from datetime import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast, Length
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator

from feedback import languages, limits
from jobs.models import Job, State
from workspaces.models import Workspace

BREAK = "\n\n"
NOT_ENGLISH = ~models.Q(detected_language="") & ~models.Q(detected_language=languages.ENGLISH)


def fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def form_digest(value: Any) -> str:
    """Returns a hash that is the same for a value and for what a browser sends back of it."""
    if isinstance(value, datetime):
        value = int(value.replace(microsecond=0).timestamp())
    elif isinstance(value, str):
        value = value.replace("\r\n", "\n").replace("\r", "\n").strip()
    return fingerprint(json.dumps(value, sort_keys=True))[:12]


def record_size(path: str = "") -> Combinable:
    """Returns an expression for a record's length. `path` leads to it from another model."""
    texts = Length(f"{path}text") + Length(f"{path}quoted_text") + Length(f"{path}attached_text")
    return texts + Length(Cast(f"{path}metadata", models.TextField()))


class Feedback(models.Model):
    """One piece of feedback.

    Write through `feedback.ingest` or `save()`: `update()` would neither prepare nor embed.
    """

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="feedback")
    external_id = models.CharField("external ID", max_length=limits.LABEL, blank=True)
    text = models.TextField(max_length=limits.TEXT)
    # Quoted mail and signatures, which are shown on request and never searched.
    quoted_text = models.TextField(max_length=limits.TEXT, blank=True)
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
    submitted_at = models.DateTimeField(null=True, blank=True, validators=[limits.check_date])
    metadata = models.JSONField(default=dict, blank=True)
    # For each field that was edited, digests of its former values. See feedback.revisions.
    overridden = models.JSONField(default=dict, editable=False)
    # Recognises its row in a later file, if that has no id or the record's has been edited.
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
        from feedback import ingest

        ingest.save(self, kwargs.get("update_fields"))

    def get_absolute_url(self) -> str:
        return reverse("record", args=[self.workspace.slug, self.pk])

    @property
    def full_text(self) -> str:
        return self.text + self.attached_text

    def characters(self) -> int:
        return len(self.full_text) + len(self.quoted_text) + len(str(self.metadata))

    def excerpt(self) -> str:
        return Truncator(self.full_text.strip()[:200]).chars(100) or "An attachment"

    def clashes(self) -> bool:
        """Tells whether another record already has this source and external id."""
        duplicates = Feedback.objects.filter(
            workspace=self.workspace_id, source=self.source, external_id=self.external_id
        )
        return duplicates.exclude(external_id="").exclude(pk=self.pk).exists()


class Import(Job):
    """The import of one file.

    `done` and `total` count its rows; the other counts are of what became of them.
    """

    FOLDER = "uploads"
    COUNTS = ["created", "updated", "unchanged", "skipped", "rejected"]
    DETAILS = ["edits_kept", "conflicts", "deleted_before", "too_old"]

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
    restores_deleted = models.BooleanField(default=False)
    replaces_edits = models.BooleanField(default=False)
    is_zip = models.BooleanField(default=False)  # Of pictures and recordings, one to a row.

    created = models.PositiveBigIntegerField(default=0)
    updated = models.PositiveBigIntegerField(default=0)
    unchanged = models.PositiveBigIntegerField(default=0)
    skipped = models.PositiveBigIntegerField(default=0)
    rejected = models.PositiveBigIntegerField(default=0)
    # Records whose edit stayed, and those where the file had changed the same field.
    edits_kept = models.PositiveBigIntegerField(default=0)
    conflicts = models.PositiveBigIntegerField(default=0)
    # Of the skipped rows, those that had been deleted, and those older than the workspace keeps.
    deleted_before = models.PositiveBigIntegerField(default=0)
    too_old = models.PositiveBigIntegerField(default=0)

    # The earlier imports whose records this file had too.
    builds_on = models.JSONField(default=list)
    is_undoing = models.BooleanField(default=False)
    undone = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.workspace.slug, self.pk])

    @property
    def title(self) -> str:
        return f"Undoing the import of {self.name}" if self.is_undoing else f"Importing {self.name}"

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
    def storage_name(self) -> str:
        return f"{self.FOLDER}/{self.upload}/file"

    @property
    def can_be_retried(self) -> bool:
        has_input = self.is_undoing or default_storage.exists(self.storage_name)
        return super().can_be_retried and has_input

    @property
    def can_be_corrected(self) -> bool:
        """Whether its choices can still change: nothing is stored before the final plan."""
        return self.state in (State.DRAFT, State.FAILED) and not self.plan and not self.is_zip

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


class Erasure(models.Model):
    """Keeps a deleted record from coming back with a later file. It holds only hashes."""

    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="erasures", db_index=False
    )
    key = models.CharField(max_length=32)
    text_digest = models.CharField(max_length=8)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="erased_once")]

    def __str__(self) -> str:
        return self.key


class FieldName(models.Model):
    """A name in the metadata of `uses` records."""

    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="field_names", db_index=False
    )
    name = models.CharField(max_length=limits.LABEL)
    uses = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="named_once")]

    def __str__(self) -> str:
        return self.name


class Cleanup(Job):
    """Prepares the stored records as new ones would be. `done` and `total` count records."""

    STEPS = ["converts_html", "folds_quotes", "masks", "removes_fields"]

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="cleanups")
    converts_html = models.BooleanField(default=False)
    folds_quotes = models.BooleanField(default=False)
    masks = models.BooleanField(default=False)
    removes_fields = models.JSONField(default=list, blank=True)
    changed = models.PositiveBigIntegerField(default=0)
    last_record = models.PositiveBigIntegerField(default=0)  # Where a restart carries on.

    def __str__(self) -> str:
        return f"Cleanup {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("privacy", args=[self.workspace.slug])

    @property
    def title(self) -> str:
        return "Cleaning the stored feedback"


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
    # Pairs of an offset in `text` and the second at which it is said.
    moments = models.JSONField(default=list)
    seconds = models.FloatField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["workspace", "state"], name="attachments_by_state")]

    def __str__(self) -> str:
        return f"Attachment {self.pk}"

    @property
    def text_digest(self) -> str:
        return form_digest(self.text)

    @property
    def is_image(self) -> bool:
        return self.content_type.startswith("image/")


class Stamp(models.Model):
    """A random number that a trigger changes with a block of a table. See feedback.extracts."""

    # Triggers write these even while the workspace is being deleted.
    workspace = models.ForeignKey(
        Workspace, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    source = models.CharField(max_length=63)
    block = models.BigIntegerField()
    value = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "source", "block"], name="stamped_once")
        ]

    def __str__(self) -> str:
        return f"Block {self.block} of {self.source}"


class SavedBlock(models.Model):
    """A block of an extract, as it was at some stamp. Derived, so it is safe to delete."""

    workspace = models.ForeignKey(
        Workspace, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    source = models.CharField(max_length=63)
    block = models.BigIntegerField()
    extract = models.CharField(max_length=40)
    stamp = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(
                fields=["workspace", "source", "block", "extract", "stamp"], name="saved_blocks"
            )
        ]

    def __str__(self) -> str:
        return f"Block {self.block} of {self.extract}"
