from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, viewsets
from rest_framework.response import Response

from core.api import Conflict
from core.errors import Refused
from workspaces.api import AdminChanges, workspace_of


class WorkspaceViewSet(viewsets.GenericViewSet[Any]):
    """Sees only the rows of `queryset` that belong to the key's workspace."""

    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset().none()
        return super().get_queryset().filter(workspace=workspace_of(self.request))

    def handle_exception(self, exc: Exception) -> Response:
        return super().handle_exception(Conflict(str(exc)) if isinstance(exc, Refused) else exc)


class AdminViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, WorkspaceViewSet):
    """Lets any key read, and only an admin's key change."""

    permission_classes = [AdminChanges]
