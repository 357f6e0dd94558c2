from typing import Any

from rest_framework import serializers

from evaluation import cases, comparing, overview
from evaluation.models import Comparison, EvaluationSet
from feedback.serializers import Number, Text
from search.models import Deployment, ModelVersion
from search.serializers import QUERY_LENGTH
from workspaces.models import Workspace

Kind = EvaluationSet.Kind
FROM_CATEGORIES = [Kind.NAMES, Kind.EXAMPLES]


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


class EstimateSerializer(serializers.Serializer[Any]):
    version = VersionSerializer()
    records = serializers.IntegerField(source="estimate.records")
    tokens = serializers.IntegerField(source="estimate.tokens", allow_null=True)
    cost = serializers.FloatField(source="estimate.cost", allow_null=True, help_text="US dollars.")
    token_budget = serializers.IntegerField(source="estimate.token_budget", allow_null=True)
    licence_doubt = serializers.CharField(help_text="What `accept_licence` would confirm.")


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
        return super().to_representation(overview.of(instance))


class ActivationSerializer(serializers.Serializer[Any]):
    force = serializers.BooleanField(
        default=False, help_text="Switch even if the model is worse, or could not embed a record."
    )


class ThresholdSerializer(serializers.Serializer[Any]):
    threshold = Number(
        allow_null=True, min_value=-1, max_value=1, help_text="null for the automatic one."
    )

    def apply(self, deployment: Deployment) -> None:
        self.is_valid(raise_exception=True)
        deployment.change(fixed_threshold=self.validated_data["threshold"])


class MarkSerializer(serializers.Serializer[Any]):
    q = Text(max_length=QUERY_LENGTH)
    relevant = serializers.BooleanField(allow_null=True, help_text="null takes the mark back.")


class SetSerializer(serializers.ModelSerializer[EvaluationSet]):
    class Meta:
        model = EvaluationSet
        fields = ["id", "kind", "name"]
        read_only_fields = fields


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

    def start(self, workspace: Workspace) -> Comparison:
        self.is_valid(raise_exception=True)
        given = self.validated_data
        chosen = list(workspace.deployments.filter(pk__in=given["deployments"]))
        if len(chosen) < len(set(given["deployments"])):
            raise serializers.ValidationError({"deployments": ["There is no such model here."]})
        return comparing.start(_set(workspace, given["evaluation_set"]), chosen, given["k"])


def _set(workspace: Workspace, name: str) -> EvaluationSet:
    if name in FROM_CATEGORIES:
        if not cases.categories(workspace):
            raise serializers.ValidationError({"evaluation_set": [comparing.NO_CATEGORIES]})
        return EvaluationSet.of_kind(workspace, Kind(name))
    lookup = {"pk": int(name)} if name.isdecimal() else {"kind": name}
    if found := workspace.evaluation_sets.filter(**lookup).last():
        return found
    raise serializers.ValidationError({"evaluation_set": ["There is no such set here."]})


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    class Meta:
        model = Comparison
        fields = ["id", "state", "done", "total", "error", "evaluation_set", "deployments", "k"]
        fields += ["report"]
        read_only_fields = fields
