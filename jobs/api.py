from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs import runner
from workspaces.viewsets import WorkspaceViewSet


class JobViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, WorkspaceViewSet):
    """Lists, shows, cancels and retries the jobs of one kind. A subclass adds `create`."""

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, **_: Any) -> Response:
        """Stop the job. What it has stored stays."""
        self.perform_cancel(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, **_: Any) -> Response:
        """Queue a failed job again. Any other gets 409."""
        self.perform_retry(self.get_object())
        return self.retrieve(request)

    def perform_cancel(self, job: Any) -> None:
        job.cancel()

    def perform_retry(self, job: Any) -> None:
        runner.retry(job)

    def accepted(self, job: Any) -> Response:
        return Response(self.get_serializer(job).data, status=202)
