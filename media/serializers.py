from typing import Any

from rest_framework import serializers

from feedback.attachments.api import AttachmentSerializer
from feedback.serializers import Number, RecordSerializer
from media import picture_models
from media.models import PictureModel
from search.encoders.spec import ModelError
from workspaces.models import Workspace


class PictureHitSerializer(serializers.Serializer[Any]):
    attachment = AttachmentSerializer()
    record = RecordSerializer(source="attachment.feedback")
    similarity = serializers.FloatField()


class PictureAnswerSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    min_similarity = serializers.FloatField(allow_null=True)
    pending = serializers.IntegerField()
    results = PictureHitSerializer(many=True)


class PictureModelSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    model = serializers.CharField(source="version.name", max_length=1000)
    dimension = serializers.IntegerField(source="version.dimension", read_only=True)
    active = serializers.BooleanField(source="is_active", read_only=True)
    pending = serializers.IntegerField(source="missing.count", read_only=True)
    threshold = serializers.FloatField(read_only=True)
    text_threshold = serializers.FloatField(read_only=True, allow_null=True)

    def add(self, workspace: Workspace) -> PictureModel:
        self.is_valid(raise_exception=True)
        try:
            return picture_models.add(workspace, self.validated_data["version"]["name"])
        except ModelError as error:
            raise serializers.ValidationError({"model": [str(error)]}) from None


class PictureThresholdsSerializer(serializers.Serializer[Any]):
    threshold = Number(required=False, min_value=-1, max_value=1)
    text_threshold = Number(required=False, min_value=-1, max_value=1)

    def apply(self, model: PictureModel) -> None:
        self.is_valid(raise_exception=True)
        usable = {n: v for n, v in self.validated_data.items() if getattr(model, n) is not None}
        PictureModel.objects.filter(pk=model.pk).update(**usable)
