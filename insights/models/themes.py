"""Themes, the statements that are in them, and the map."""

from django.db import models
from django.urls import reverse

from feedback.models import Feedback
from insights.algorithms.phrases import NO_LABEL
from workspaces.models import Workspace

NAME = 120


class Theme(models.Model):
    """Statements of one tone about one thing. A broad theme is made of fine ones."""

    class Aside(models.TextChoices):
        """Why a theme says nothing that anyone could act on."""

        VAGUE = "vague", "No detail"
        NON_ANSWER = "non-answer", "No answer"
        SPAM = "spam", "Spam"
        LANGUAGE = "language", "Other languages"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="themes")
    is_broad = models.BooleanField(default=False)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    # That of its statements. Empty for one that was found among whole records.
    tone = models.CharField(max_length=9, blank=True)
    aside = models.CharField(max_length=10, choices=Aside, blank=True)
    found_label = models.TextField(blank=True)
    # They take its place, in order, when no record has its words any more.
    spare_labels = models.JSONField(default=list)
    # What a chat model wrote, and the ids of the records that it was shown.
    worded_label = models.CharField(max_length=NAME, blank=True)
    summary = models.TextField(blank=True)
    worded_from = models.JSONField(default=list)

    given_label = models.CharField(max_length=NAME, blank=True)
    is_hidden = models.BooleanField(default=False)
    # A person made it, split it, moved a statement to it or restored it.
    is_shaped = models.BooleanField(default=False)
    # It keeps its own statements, so that a refresh recognises it and the merge can be undone.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("theme", args=[self.workspace.slug, self.pk])

    @property
    def label(self) -> str:
        is_nameless = self.aside and self.found_label == NO_LABEL
        found = self.get_aside_display() if is_nameless else self.found_label
        return self.given_label or self.worded_label or found

    @property
    def is_filler(self) -> bool:
        """Whether it has been set aside."""
        return bool(self.aside)


class Mention(models.Model):
    """A statement, `feedback.full_text[start:end]`, and the theme that it is in."""

    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="mentions", db_index=False)
    theme = models.ForeignKey(Theme, models.CASCADE, related_name="mentions", db_index=False)
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    # How well it stands for the theme. The best are quoted.
    fit = models.FloatField()
    # The themes were found among the anchors, and every other statement goes with the nearest.
    is_anchor = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["feedback", "start"], name="in_one_theme")]
        indexes = [
            models.Index(fields=["theme", "feedback"], name="mentions_by_theme"),
            models.Index(
                fields=["theme"], condition=models.Q(is_anchor=True), name="anchors_by_theme"
            ),
        ]

    def __str__(self) -> str:
        return f"A statement of record {self.feedback_id}"


class Move(models.Model):
    """A statement's theme, or none, as an editor set it. It outlasts edits elsewhere."""

    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="moves", db_index=False)
    statement_hash = models.CharField(max_length=32)
    theme = models.ForeignKey(Theme, models.CASCADE, null=True, related_name="moves")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["feedback", "statement_hash"], name="moved_once")
        ]

    def __str__(self) -> str:
        return f"A statement of record {self.feedback_id}"


class Placement(models.Model):
    """A record's place on the map, from 0 to GRID."""

    GRID = 65_535

    feedback = models.OneToOneField(Feedback, models.CASCADE, primary_key=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="placements")
    x = models.PositiveIntegerField()
    y = models.PositiveIntegerField()
    # The map was drawn for the anchors, and every other record goes next to its nearest.
    is_anchor = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["workspace"], condition=models.Q(is_anchor=True), name="anchors")
        ]

    def __str__(self) -> str:
        return f"Record {self.pk}"
