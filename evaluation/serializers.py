from typing import Any

from rest_framework import serializers

from evaluation import cases, comparisons
from evaluation.models import Comparison, EvaluationSet
from feedback.serializers import Text
from search.web.serializers import QUERY_LENGTH
from workspaces.models import Workspace

Kind = EvaluationSet.Kind
FROM_CATEGORIES = [Kind.NAMES, Kind.EXAMPLES]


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
        return comparisons.start(_set(workspace, given["evaluation_set"]), chosen, given["k"])


def _set(workspace: Workspace, name: str) -> EvaluationSet:
    if name in FROM_CATEGORIES:
        if not cases.categories(workspace):
            raise serializers.ValidationError({"evaluation_set": [comparisons.NO_CATEGORIES]})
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
