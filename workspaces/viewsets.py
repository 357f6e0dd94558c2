from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers, viewsets

from workspaces.api import workspace_of


class WorkspaceViewSet(viewsets.GenericViewSet[Any]):
    """Sees only the rows of `queryset` that belong to the key's workspace."""

    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return super().get_queryset().none()
        return super().get_queryset().filter(workspace=workspace_of(self.request))


def listing(item: type[serializers.Serializer[Any]]) -> type[serializers.Serializer[Any]]:
    """For the schema of a list that is never paged."""
    fields = {"results": item(many=True), "next": serializers.URLField(allow_null=True)}
    return type(
        f"{item.__name__.removesuffix('Serializer')}List", (serializers.Serializer,), fields
    )
