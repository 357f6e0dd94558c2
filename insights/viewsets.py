"""What the API's views of insights share. Every GET takes search's filters."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core import ids
from core.api import Pages
from feedback.serializers import RecordSerializer
from insights import runs
from insights.models import Run
from insights.serializers import (
    RunSerializer,
    SelectionSerializer,
)
from jobs.api import JobViewSet
from search.query.selection import Selection
from workspaces.api import workspace_of
from workspaces.viewsets import WorkspaceViewSet


def requested_selection(request: Request) -> Selection:
    return SelectionSerializer.from_query(request.query_params).selection(workspace_of(request))


def unpaged(results: Any) -> Response:
    return Response({"results": results, "next": None})


class RunViewSet(JobViewSet):
    """Work in the background. It also starts by itself when enough has changed."""

    queryset = Run.objects.all()
    serializer_class = RunSerializer
    kind: Run.Kind

    def get_queryset(self) -> QuerySet[Run]:
        return super().get_queryset().filter(kind=self.kind)

    @extend_schema(request=None, responses={202: RunSerializer})
    def create(self, request: Request) -> Response:
        return self.accepted(runs.request(workspace_of(request), self.kind))


class GroupViewSet(WorkspaceViewSet):
    group: str

    @extend_schema(parameters=[SelectionSerializer], responses=RecordSerializer(many=True))
    @action(detail=True)
    def feedback(self, request: Request, **_: Any) -> Response:
        """List its records."""
        own = requested_selection(request).within(self.group, self.get_object().pk).facts.records
        near = ids.subquery(Pages().around(own, request))
        records = workspace_of(request).feedback.filter(pk__in=near)
        return self.get_paginated_response(
            RecordSerializer(self.paginate_queryset(records), many=True).data
        )
