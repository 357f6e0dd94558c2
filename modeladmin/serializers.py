from typing import Any

from rest_framework import serializers

from feedback.serializer_fields import Number
from modeladmin import overview
from search.encoders.stock import POOLINGS
from search.models import Deployment, ModelVersion


class OfferSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    summary = serializers.CharField()
    dimension = serializers.IntegerField(allow_null=True)
    token_limit = serializers.IntegerField(allow_null=True)
    languages = serializers.CharField()
    licence = serializers.CharField()
    megabytes = serializers.IntegerField(allow_null=True)
    prefixes = serializers.ListField(child=serializers.CharField(), help_text="Query, passage.")


class CatalogueSerializer(serializers.Serializer[Any]):
    results = OfferSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class VersionSerializer(serializers.ModelSerializer[ModelVersion]):
    class Meta:
        model = ModelVersion
        exclude = ["id", "fingerprint", "chosen", "created_at"]


def _prefix(text: str) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, max_length=200, help_text=text
    )


class BudgetSerializer(serializers.Serializer[Any]):
    budget = Number(
        required=False,
        min_value=0,
        max_value=1e6,
        help_text="US dollars at which a hosted model's backfill stops.",
    )
    token_budget = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=10**15,
        help_text="The same in tokens. By default, twice the estimate.",
    )


class CandidateSerializer(BudgetSerializer):
    model = serializers.CharField(
        error_messages={"blank": "Choose a model, or give the name of one."},
        max_length=1000,
        help_text="publisher/model or its address on huggingface.co, provider:model, or a folder.",
    )
    pooling = serializers.ChoiceField(
        POOLINGS, required=False, help_text="mean, cls or pooler. By default, the model's own."
    )
    query_prefix = _prefix("Put before each search.")
    passage_prefix = _prefix("Put before each piece of feedback.")
    dimensions = serializers.IntegerField(
        required=False,
        min_value=8,
        max_value=16_384,
        help_text="Shortens a hosted model's vectors.",
    )
    accept_licence = serializers.BooleanField(
        default=False, help_text="Confirms a non-commercial or unknown licence."
    )


class EstimateSerializer(serializers.Serializer[Any]):
    version = VersionSerializer()
    records = serializers.IntegerField(source="estimate.records")
    tokens = serializers.IntegerField(source="estimate.tokens", allow_null=True)
    cost = serializers.FloatField(source="estimate.cost", allow_null=True, help_text="US dollars.")
    token_budget = serializers.IntegerField(source="estimate.token_budget", allow_null=True)
    licence_doubt = serializers.CharField(help_text="What `accept_licence` would confirm.")
    notice = serializers.CharField(help_text="Says so if the workspace has this model already.")


class DeploymentSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="deployment.pk")
    model = serializers.CharField(source="status.model")
    state = serializers.CharField(
        source="deployment.state", help_text="building, ready, active, retired or failed."
    )
    paused = serializers.BooleanField(source="deployment.is_paused")
    embedded = serializers.IntegerField(source="status.embedded")
    pending = serializers.IntegerField(source="status.pending")
    failed = serializers.IntegerField(source="status.failed")
    seconds_left = serializers.IntegerField(allow_null=True)
    error = serializers.CharField(source="deployment.error")
    notice = serializers.CharField()
    awaits_splitting = serializers.BooleanField(
        source="deployment.awaits_splitting", help_text="`notice` then has the estimate."
    )
    threshold = serializers.FloatField(source="deployment.fixed_threshold", allow_null=True)
    tokens = serializers.IntegerField(source="deployment.tokens")
    token_budget = serializers.IntegerField(source="deployment.token_budget", allow_null=True)
    cost = serializers.FloatField(allow_null=True, help_text="US dollars.")
    version = VersionSerializer(source="deployment.version")

    def to_representation(self, instance: Deployment) -> dict[str, Any]:
        return super().to_representation(overview.summarise(instance))


class StepResultSerializer(DeploymentSerializer):
    """A deployment after a step."""

    messages = serializers.SerializerMethodField(
        help_text="What happened. For a switch, also what was tested and what was left out."
    )

    def get_messages(self, _: object) -> list[str]:
        return list(self.context["messages"])


class ActivationSerializer(serializers.Serializer[Any]):
    force = serializers.BooleanField(
        default=False, help_text="Switch even if the model is worse, or could not embed a record."
    )


class ThresholdSerializer(serializers.Serializer[Any]):
    threshold = Number(
        allow_null=True, min_value=-1, max_value=1, help_text="null for the automatic one."
    )
