from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, parsers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import json_body, validated
from evaluation import comparisons, marks, set_files
from evaluation import serializers as s
from evaluation.models import Comparison, EvaluationSet
from feedback.importing.readers.table import FileProblem
from jobs.api import JobViewSet
from workspaces.api import AdminChanges, workspace_of
from workspaces.viewsets import AdminViewSet


class SetViewSet(mixins.DestroyModelMixin, AdminViewSet):
    """Searches with known answers. A switch is tested on each of these sets."""

    queryset = EvaluationSet.objects.select_related("workspace")
    serializer_class = s.SetSerializer
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(request=s.SetFileSerializer, responses={201: s.SetSerializer})
    def create(self, request: Request) -> Response:
        """Upload a table with the columns `query` and `expected_ids`."""
        file = validated(s.SetFileSerializer(data=request.data))["file"]
        try:
            stored = set_files.read(workspace_of(request), file.name, file.chunks())
        except FileProblem as problem:
            raise exceptions.ValidationError({"file": [str(problem)]}) from None
        return Response(s.SetSerializer(stored).data, status=201)


class ComparisonViewSet(JobViewSet):
    """Models measured side by side in the background. `report` is null until it is done."""

    queryset = Comparison.objects.select_related("workspace")
    serializer_class = s.ComparisonSerializer
    permission_classes = [AdminChanges]

    @extend_schema(request=s.ComparisonRequestSerializer, responses={202: s.ComparisonSerializer})
    def create(self, request: Request) -> Response:
        """Start a comparison."""
        options = validated(s.ComparisonRequestSerializer(data=json_body(request)))
        return self.accepted(comparisons.start_requested(workspace_of(request), **options))


class MarkView(APIView):
    @extend_schema(request=s.MarkSerializer, responses=s.MarkSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Say whether this record is relevant to a search."""
        record = get_object_or_404(workspace_of(request).feedback, pk=id)
        given = s.MarkSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        marks.mark(record, given.validated_data["q"], given.validated_data["relevant"])
        return Response(given.data)
