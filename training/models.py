from django.db import models
from django.urls import reverse

from jobs.models import Job
from search.models import Deployment, ModelVersion
from workspaces.models import Workspace

VERDICTS = {
    "better": "Training helped.",
    "worse": "Training did not help: the new model is worse. Keep the one that you have.",
    "unclear": "Training made no clear difference. There is no reason to switch.",
    "too_few": "Too little was held out to tell whether training helped.",
    "smaller": "The vectors are smaller, and no test shows a clear loss of more than 3%.",
}


class TrainingRun(Job):
    """A job that trains a model. `done` and `total` count its steps."""

    class Method(models.TextChoices):
        CATEGORIES = "categories", "From categories and topic marks"
        JUDGMENTS = "judgments", "From relevant and not relevant marks"
        CLASSIFIER = "classifier", "By predicting the category"
        PARALLEL = "parallel", "From translations"
        AUTOENCODER = "autoencoder", "Smaller vectors"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="training_runs")
    method = models.CharField(max_length=12, choices=Method)
    base = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    settings = models.JSONField()
    pairs = models.JSONField(default=list)  # The uploaded translations, until the run has ended.
    counts = models.JSONField(default=dict)
    losses = models.JSONField(default=list)
    report = models.JSONField(null=True)
    deployment = models.ForeignKey(Deployment, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Training {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("training-run", args=[self.workspace.slug, self.pk])

    @property
    def title(self) -> str:
        return f"Training a model: {self.get_method_display().lower()}"

    @property
    def can_be_retried(self) -> bool:
        """Whether it failed and needs no file. Translations are deleted when a run ends."""
        return super().can_be_retried and self.method != self.Method.PARALLEL

    @property
    def conclusion(self) -> str:
        return VERDICTS[self.report["verdict"]] if self.report else ""
