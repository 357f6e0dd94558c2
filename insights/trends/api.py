"""The API for trends, comparisons and emerging issues."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from insights import groups
from insights.models import Issue, Run
from insights.serializers import SelectionSerializer
from insights.trends import differences, series
from insights.trends.serializers import (
    DifferencesSerializer,
    IssueSerializer,
    SeriesSerializer,
    TrendQuerySerializer,
    side_serializer,
)
from insights.viewsets import GroupViewSet, RunViewSet, requested_selection
from workspaces.api import workspace_of


class TrendRunViewSet(RunViewSet):
    kind = Run.Kind.TRENDS


@extend_schema_view(list=extend_schema(parameters=[SelectionSerializer]))
class IssueViewSet(mixins.ListModelMixin, GroupViewSet):
    """Groups of recent feedback that is unlike anything before it."""

    queryset = Issue.objects.all()
    serializer_class = IssueSerializer
    group = "issue"

    def get_queryset(self) -> QuerySet[Issue]:
        if self.action != "list":
            return super().get_queryset()
        return groups.issues_among(
            workspace_of(self.request), requested_selection(self.request).records()
        )


class TrendView(APIView):
    @extend_schema(parameters=[TrendQuerySerializer], responses=SeriesSerializer)
    def get(self, request: Request) -> Response:
        """Show volume and share over time, for any search, theme or topic."""
        query = TrendQuerySerializer.from_query(request.query_params)
        found = series.compute(
            query.selection(workspace_of(request)), query.validated_data.get("interval", "")
        )
        return Response(SeriesSerializer(found).data)


class ComparisonView(APIView):
    @extend_schema(parameters=[SelectionSerializer], responses=DifferencesSerializer)
    def get(self, request: Request) -> Response:
        """Compare two periods or segments by theme and topic.

        Put `a.` or `b.` before a side's filters.
        """
        sides = (
            side_serializer(request.query_params, name).selection(workspace_of(request))
            for name in "ab"
        )
        return Response(DifferencesSerializer(differences.compare(*sides)).data)
