from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import json_body, validated
from modeladmin import activation, candidates, steps
from modeladmin import serializers as s
from search.models import Deployment
from search.registry import lifecycle, model_versions
from workspaces.api import workspace_of
from workspaces.viewsets import AdminViewSet


class CatalogueView(APIView):
    @extend_schema(responses=s.CatalogueSerializer)
    def get(self, request: Request) -> Response:
        """List suggested models. Others can be added by name."""
        return Response(
            s.CatalogueSerializer({"results": model_versions.offered(), "next": None}).data
        )


class DeploymentViewSet(AdminViewSet):
    """The models of this workspace. One is `active`, and answers its searches."""

    queryset = Deployment.objects.select_related("version")
    serializer_class = s.DeploymentSerializer

    @extend_schema(request=s.CandidateSerializer, responses={201: s.StepResultSerializer})
    def create(self, request: Request) -> Response:
        """Check a model, downloading it if need be, and start its backfill."""
        workspace = workspace_of(request)
        options = validated(s.CandidateSerializer(data=json_body(request)))
        deployment, message = candidates.add(
            workspace, candidates.check(workspace, options), options
        )
        return _result(deployment, [message], status=201)

    @extend_schema(request=s.CandidateSerializer, responses=s.EstimateSerializer)
    @action(detail=False, methods=["post"])
    def estimate(self, request: Request) -> Response:
        """Check a model and say what its backfill would take, without starting it."""
        options = validated(s.CandidateSerializer(data=json_body(request)))
        candidate = candidates.check(workspace_of(request), options)
        return Response(s.EstimateSerializer(candidate).data)

    @extend_schema(request=s.ThresholdSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Fix the threshold, or go back to the automatic one."""
        deployment = self.get_object()
        options = validated(s.ThresholdSerializer(data=json_body(request)))
        steps.set_threshold(deployment, options["threshold"])
        return self.retrieve(request)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Remove a model that is not in use, with its vectors."""
        lifecycle.remove(self.get_object())
        return Response(status=204)

    @extend_schema(request=s.ActivationSerializer, responses=s.StepResultSerializer)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, **_: Any) -> Response:
        """Switch or roll back to this model. A refusal is a 409 with the reason."""
        options = validated(s.ActivationSerializer(data=json_body(request)))
        messages = activation.activate(self.get_object(), options["force"])
        return _result(self.get_object(), messages)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, **_: Any) -> Response:
        """Stop the backfill after the batch that is under way."""
        lifecycle.pause(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def split(self, request: Request, **_: Any) -> Response:
        """Accept the cost of splitting a hosted model's earlier records into statements."""
        lifecycle.split(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=s.BudgetSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, **_: Any) -> Response:
        """Carry on at once, with a new budget if one is given."""
        steps.resume(self.get_object(), validated(s.BudgetSerializer(data=json_body(request))))
        return self.retrieve(request)


def _result(deployment: Deployment, messages: list[str], status: int = 200) -> Response:
    return Response(s.StepResultSerializer(deployment, context={"messages": messages}).data, status)
