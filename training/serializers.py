from typing import Any

from rest_framework import serializers

from evaluation import omissions
from feedback.serializer_fields import Number
from training.models import TrainingRun

Method = TrainingRun.Method


class TrainingRequestSerializer(serializers.Serializer[Any]):
    method = serializers.ChoiceField(Method.choices)
    base = serializers.IntegerField(
        required=False,
        help_text="The deployment to start from. By default the one in use or, if the same method "
        "made that, its base. For `parallel`, a multilingual model replaces an English or "
        "hosted one.",
    )
    file = serializers.FileField(required=False, help_text="For `parallel`: the translations.")
    dimensions = serializers.IntegerField(
        required=False, min_value=8, help_text="For `autoencoder`. By default, a quarter."
    )
    leave_out = Number(
        default=0.05,
        min_value=0,
        max_value=0.5,
        help_text="The share of categories not to train on.",
    )
    steps = serializers.IntegerField(required=False, min_value=1, max_value=100_000)
    seed = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)


class TrainingRunSerializer(serializers.ModelSerializer[TrainingRun]):
    base = serializers.CharField(source="base.name", allow_null=True, read_only=True)

    class Meta:
        model = TrainingRun
        fields = ["id", "state", "deployment", "method", "base", "settings", "counts"]
        fields += ["done", "total", "losses", "report", "conclusion", "error"]
        read_only_fields = fields

    def to_representation(self, instance: TrainingRun) -> dict[str, Any]:
        data = super().to_representation(instance)
        return data | {"report": omissions.report_with_names(instance.workspace, instance.report)}
