from typing import Any

from rest_framework import serializers

from feedback.attachments.api import AttachmentSerializer
from feedback.serializer_fields import Label, Number
from feedback.serializers import FiltersSerializer, RecordSerializer
from media.picture_search import PictureQuery
from search.web.serializers import QUERY_LENGTH


class PictureQuerySerializer(FiltersSerializer):
    like = serializers.IntegerField(required=False, help_text="An attachment's id.")
    q = Label(QUERY_LENGTH, help_text="Words, for a model that can read.")
    file = serializers.FileField(required=False, help_text="A picture, which is not kept.")
    top_k = serializers.IntegerField(default=24, min_value=1, max_value=200)
    min_similarity = Number(required=False, min_value=-1, max_value=1)

    def query(self) -> PictureQuery:
        """Validates the parameters, and returns them as a query."""
        filters = self.filters()
        given = self.validated_data
        return PictureQuery(
            filters,
            top_k=given["top_k"],
            min_similarity=given.get("min_similarity"),
            like=given.get("like"),
            file=given.get("file"),
            words=given.get("q", ""),
        )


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


class PictureThresholdsSerializer(serializers.Serializer[Any]):
    threshold = Number(required=False, min_value=-1, max_value=1)
    text_threshold = Number(required=False, min_value=-1, max_value=1)
