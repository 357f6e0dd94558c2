from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evaluation import omissions
from evaluation.models import Comparison, EvaluationSet
from feedback.serializer_fields import Text
from search.web.serializers import QUERY_LENGTH

Kind = EvaluationSet.Kind


class MarkSerializer(serializers.Serializer[Any]):
    q = Text(max_length=QUERY_LENGTH)
    relevant = serializers.BooleanField(allow_null=True, help_text="null takes the mark back.")


class OmissionSerializer(serializers.Serializer[Any]):
    subject = serializers.CharField(help_text=", ".join(omissions.Subject))
    reason = serializers.CharField()
    count = serializers.IntegerField()
    message = serializers.CharField()
    names = serializers.ListField(
        child=serializers.CharField(), help_text=f"Of up to {omissions.MOST_NAMED} of them."
    )


class SetSerializer(serializers.ModelSerializer[EvaluationSet]):
    left_out = serializers.SerializerMethodField()

    class Meta:
        model = EvaluationSet
        fields = ["id", "kind", "name", "left_out"]
        read_only_fields = fields

    @extend_schema_field(OmissionSerializer(many=True))
    def get_left_out(self, evaluation_set: EvaluationSet) -> Any:
        named = omissions.with_names(evaluation_set.workspace, evaluation_set.left_out)
        return OmissionSerializer(named, many=True).data


class SetFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()


class ComparisonRequestSerializer(serializers.Serializer[Any]):
    evaluation_set = serializers.CharField(
        default=Kind.NAMES.value,
        max_length=18,
        help_text="A set's id, or category_names (the default), category_examples or marks.",
    )
    deployments = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        default=list,
        max_length=10,
        help_text="By default, the active and the ready.",
    )
    k = serializers.IntegerField(
        default=10, min_value=1, max_value=100, help_text="How many results of a search count."
    )


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    class Meta:
        model = Comparison
        fields = ["id", "state", "done", "total", "error", "evaluation_set", "deployments", "k"]
        fields += ["report"]
        read_only_fields = fields

    def to_representation(self, instance: Comparison) -> dict[str, Any]:
        data = super().to_representation(instance)
        return data | {"report": omissions.report_with_names(instance.workspace, instance.report)}
