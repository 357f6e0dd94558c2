"""The API for trends, comparisons and emerging issues."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import json_body, validated
from insights import groups
from insights.models import Issue, Run
from insights.models.events import Event
from insights.serializers import SelectionSerializer
from insights.trends import differences, events, series, sides
from insights.trends.serializers import (
    DifferencesSerializer,
    EventSerializer,
    IssueSerializer,
    SeriesSerializer,
    TrendQuerySerializer,
)
from insights.viewsets import GroupViewSet, RunViewSet, requested_selection
from workspaces.api import workspace_of
from workspaces.viewsets import WorkspaceViewSet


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
        return groups.issues_among(requested_selection(self.request))


class EventViewSet(
    mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, WorkspaceViewSet
):
    """Dated events, such as a release or a fix, which charts mark."""

    queryset = Event.objects.all()
    serializer_class = EventSerializer

    @extend_schema(responses={201: EventSerializer})
    def create(self, request: Request) -> Response:
        event = events.add(workspace_of(request), self._given())
        return Response(EventSerializer(event).data, 201)

    def partial_update(self, request: Request, **_: Any) -> Response:
        events.change(self.get_object(), self._given(partial=True))
        return self.retrieve(request)

    def _given(self, partial: bool = False) -> dict[str, Any]:
        data, context = json_body(self.request), {"workspace": workspace_of(self.request)}
        return validated(EventSerializer(data=data, context=context, partial=partial))


class TrendView(APIView):
    @extend_schema(parameters=[TrendQuerySerializer], responses=SeriesSerializer)
    def get(self, request: Request) -> Response:
        """Show volume, share and ratings over time, and before and after each event."""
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
        both = sides.read(request.query_params)
        a, b = (side.serializer().selection(workspace_of(request)) for side in both)
        return Response(DifferencesSerializer(differences.compare(a, b)).data)
