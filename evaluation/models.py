from django.db import models
from django.urls import reverse

from feedback.models import Feedback
from jobs.models import Job
from search.models import ModelVersion
from workspaces.models import Workspace


class EvaluationSet(models.Model):
    """Searches whose right answers are known. Those from categories are worked out when used."""

    class Kind(models.TextChoices):
        NAMES = "category_names", "Category names as searches"
        EXAMPLES = "category_examples", "Categorised records as searches"
        MARKS = "marks", "Marks on search results"
        FILE = "file", "Uploaded file"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="evaluation_sets")
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=200)
    # The rows of its file that gave no search of their own. See evaluation.omissions.
    left_out = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "kind"], condition=~models.Q(kind="file"), name="kind_once"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of_kind(cls, workspace: Workspace, kind: Kind) -> "EvaluationSet":
        return workspace.evaluation_sets.get_or_create(kind=kind, defaults={"name": kind.label})[0]


class Query(models.Model):
    evaluation_set = models.ForeignKey(EvaluationSet, models.CASCADE, related_name="queries")
    text = models.TextField()
    # Stated, because a query also has no judgments once its records have been deleted.
    expects_nothing = models.BooleanField(default=False)
    # How many records its file named, which shows how many have been deleted since.
    expected_records = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.text


class Judgment(models.Model):
    query = models.ForeignKey(Query, models.CASCADE, related_name="judgments")
    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="judgments")
    relevant = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["query", "feedback"], name="judged_once")]

    def __str__(self) -> str:
        return f"Record {self.feedback_id}"


class Comparison(Job):
    """Models measured on one set. `done` and `total` count searches."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="comparisons")
    evaluation_set = models.ForeignKey(EvaluationSet, models.CASCADE, related_name="comparisons")
    deployments = models.JSONField()  # Ids. The first is the one that the others are held against.
    k = models.PositiveSmallIntegerField(default=10)
    # From evaluation.report. It names records by id alone, so an erased one leaves no text here.
    report = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Comparison {self.pk}"

    @property
    def title(self) -> str:
        return "Comparing models"

    def get_absolute_url(self) -> str:
        return reverse("comparison", args=[self.workspace.slug, self.pk])


class TrainedOn(models.Model):
    """The texts that a version has learned from, and so must never be tested on."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True)
    text_hashes = models.JSONField()  # Of records.
    queries = models.JSONField()  # Their fingerprints.

    def __str__(self) -> str:
        return str(self.version)
