from django.db import models

from feedback.models import Attachment
from search.models import ModelVersion
from workspaces.models import Workspace


class PictureModel(models.Model):
    """A version for pictures in one workspace. All are kept up to date, and one is in use."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="picture_models")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    is_active = models.BooleanField(default=False)
    threshold = models.FloatField()
    # None for a model that cannot read. A text scores far lower with a picture than a picture does.
    text_threshold = models.FloatField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "version"], name="picture_model_once"),
            models.UniqueConstraint(
                fields=["workspace"], condition=models.Q(is_active=True), name="one_picture_model"
            ),
        ]

    def __str__(self) -> str:
        return self.version.title

    def missing(self) -> models.QuerySet[Attachment]:
        pictures = self.workspace.attachments.filter(content_type__startswith="image/")
        return pictures.exclude(state=Attachment.State.FAILED).exclude(vectors__model=self)


class PictureVector(models.Model):
    model = models.ForeignKey(PictureModel, models.CASCADE, related_name="vectors")
    attachment = models.ForeignKey(Attachment, models.CASCADE, related_name="vectors")
    vector = models.BinaryField()  # Empty if the model failed on the picture.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attachment", "model"], name="seen_once")]

    def __str__(self) -> str:
        return f"Attachment {self.attachment_id}"
