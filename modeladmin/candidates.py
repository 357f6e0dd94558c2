"""A request for a new model, the same for the page, the API and the command line."""

from dataclasses import dataclass, fields
from typing import Any

from rest_framework import serializers

from feedback.serializers import Number
from search.encoders.spec import ModelError, Settings
from search.encoders.stock import POOLINGS
from search.models import Deployment, ModelVersion
from search.registry import costs, lifecycle, model_versions
from workspaces.models import Workspace


@dataclass(frozen=True)
class Candidate:
    version: ModelVersion
    estimate: costs.Estimate
    licence_doubt: str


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

    def tokens(self, version: ModelVersion) -> int | None:
        self.is_valid(raise_exception=True)
        if not version.is_hosted:
            return None
        limits = [self.validated_data.get("token_budget")]
        if (dollars := self.validated_data.get("budget")) is not None:
            if costs.price(version) is None:
                message = "This model's price is not set, so give the budget in tokens."
                raise serializers.ValidationError({"budget": [message]})
            limits.append(costs.tokens_for(version, dollars))
        return min((limit for limit in limits if limit is not None), default=None)


class CandidateSerializer(BudgetSerializer):
    model = serializers.CharField(
        error_messages={"blank": "Choose a model, or give the name of one."},
        max_length=1000,
        help_text="publisher/model on huggingface.co, provider:model, or a folder.",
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

    def candidate(self, workspace: Workspace, any_folder: bool = False) -> Candidate:
        """Downloads and probes the model, and sends none of the workspace's feedback anywhere."""
        self.is_valid(raise_exception=True)
        given = self.validated_data
        settings = Settings(**{field.name: given.get(field.name) for field in fields(Settings)})
        try:
            version = model_versions.register(given["model"], settings, any_folder)
        except ModelError as error:
            raise serializers.ValidationError({"model": [str(error)]}) from None
        estimate = costs.estimate(workspace, version)
        return Candidate(version, estimate, model_versions.licence_doubt(version))

    def start(self, workspace: Workspace, candidate: Candidate) -> Deployment:
        if candidate.licence_doubt and not self.validated_data["accept_licence"]:
            message = f"{candidate.licence_doubt} Confirm that you may use it."
            raise serializers.ValidationError({"accept_licence": [message]})
        budget = self.tokens(candidate.version)
        return lifecycle.add(workspace, candidate.version, budget, candidate.estimate.token_budget)
