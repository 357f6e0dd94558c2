"""Suggested categories."""

from datetime import UTC, datetime

from django.db import models

from feedback import limits
from feedback.models import Feedback
from workspaces.models import Workspace


class Suggestion(models.Model):
    # For one that was accepted before the time was kept, and so cannot be undone.
    LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)

    feedback = models.OneToOneField(Feedback, models.CASCADE, primary_key=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="suggestions")
    category = models.CharField(max_length=limits.LABEL)
    confidence = models.FloatField()
    is_declined = models.BooleanField(default=False)
    # The same for all that were accepted together, so that they can be undone together. It is
    # cleared when a person sets the record's category.
    accepted_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.category
