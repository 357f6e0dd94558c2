from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, parsers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from evaluation import activation, marks, set_files
from evaluation import serializers as s
from evaluation.candidates import BudgetSerializer, CandidateSerializer
from evaluation.models import Comparison, EvaluationSet
from feedback.importing.table import FileProblem
from search import migrating, registration
from search.models import Deployment
from workspaces.api import AdminChanges, Conflict, json_body, workspace_of


class ManagedViewSet(viewsets.ReadOnlyModelViewSet[Any]):
    permission_classes = [AdminChanges]
    lookup_value_converter = "int"

    def handle_exception(self, exc: Exception) -> Response:
        refused = isinstance(exc, migrating.Refused)
        return super().handle_exception(Conflict(str(exc)) if refused else exc)


class CatalogueView(APIView):
    @extend_schema(responses=s.CatalogueSerializer)
    def get(self, request: Request) -> Response:
        """Suggested models. Others can be added by name."""
        return Response(
            s.CatalogueSerializer({"results": registration.offered(), "next": None}).data
        )


class DeploymentViewSet(ManagedViewSet):
    """The models of this workspace. One is `active`, and answers its searches."""

    queryset = Deployment.objects.none()
    serializer_class = s.DeploymentSerializer

    def get_queryset(self) -> QuerySet[Deployment]:
        return workspace_of(self.request).deployments.select_related("version")

    @extend_schema(request=CandidateSerializer, responses={201: s.DeploymentSerializer})
    def create(self, request: Request) -> Response:
        """Check a model, downloading it if need be, and start its backfill."""
        wish, workspace = CandidateSerializer(data=json_body(request)), workspace_of(request)
        deployment = wish.start(workspace, wish.candidate(workspace))
        return Response(s.DeploymentSerializer(deployment).data, status=201)

    @extend_schema(request=CandidateSerializer, responses=s.EstimateSerializer)
    @action(detail=False, methods=["post"])
    def estimate(self, request: Request) -> Response:
        """Check a model and say what its backfill would take, without starting it."""
        candidate = CandidateSerializer(data=json_body(request)).candidate(workspace_of(request))
        return Response(s.EstimateSerializer(candidate).data)

    @extend_schema(request=s.ThresholdSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Fix the threshold, or go back to the automatic one."""
        s.ThresholdSerializer(data=json_body(request)).apply(self.get_object())
        return self.retrieve(request)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Remove a model that is not in use, with its vectors."""
        migrating.remove(self.get_object())
        return Response(status=204)

    @extend_schema(request=s.ActivationSerializer)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, **_: Any) -> Response:
        """Switch or roll back to this model. A refusal is a 409 with the reason."""
        options = s.ActivationSerializer(data=json_body(request))
        options.is_valid(raise_exception=True)
        activation.activate(self.get_object(), options.validated_data["force"])
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, **_: Any) -> Response:
        """Stop the backfill after the batch that is under way."""
        migrating.pause(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def split(self, request: Request, **_: Any) -> Response:
        """Accept the cost of splitting a hosted model's earlier records into statements."""
        migrating.split(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=BudgetSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, **_: Any) -> Response:
        """Carry on at once, with a new budget if one is given."""
        budget, deployment = BudgetSerializer(data=json_body(request)), self.get_object()
        migrating.resume(deployment, budget.tokens(deployment.version))
        return self.retrieve(request)


class SetViewSet(mixins.DestroyModelMixin, ManagedViewSet):
    """Searches with known answers. A switch is tested on each of these sets."""

    queryset = EvaluationSet.objects.none()
    serializer_class = s.SetSerializer
    parser_classes = [parsers.MultiPartParser]

    def get_queryset(self) -> QuerySet[EvaluationSet]:
        return workspace_of(self.request).evaluation_sets.all()

    @extend_schema(request=s.SetFileSerializer, responses={201: s.SetSerializer})
    def create(self, request: Request) -> Response:
        """Upload a table with the columns `query` and `expected_ids`."""
        upload = s.SetFileSerializer(data=request.data)
        upload.is_valid(raise_exception=True)
        file = upload.validated_data["file"]
        try:
            stored = set_files.read(workspace_of(request), file.name, file.chunks())
        except FileProblem as problem:
            raise exceptions.ValidationError({"file": [str(problem)]}) from None
        return Response(s.SetSerializer(stored).data, status=201)


class ComparisonViewSet(ManagedViewSet):
    """Models measured side by side in the background. `report` is null until it is done."""

    queryset = Comparison.objects.none()
    serializer_class = s.ComparisonSerializer

    def get_queryset(self) -> QuerySet[Comparison]:
        return workspace_of(self.request).comparisons.all()

    @extend_schema(request=s.ComparisonRequestSerializer, responses={202: s.ComparisonSerializer})
    def create(self, request: Request) -> Response:
        job = s.ComparisonRequestSerializer(data=json_body(request)).start(workspace_of(request))
        return Response(s.ComparisonSerializer(job).data, status=202)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, **_: Any) -> Response:
        self.get_object().cancel()
        return self.retrieve(request)


class MarkView(APIView):
    @extend_schema(request=s.MarkSerializer, responses=s.MarkSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Say whether this record is relevant to a search."""
        record = get_object_or_404(workspace_of(request).feedback, pk=id)
        given = s.MarkSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        marks.mark(record, given.validated_data["q"], given.validated_data["relevant"])
        return Response(given.data)
