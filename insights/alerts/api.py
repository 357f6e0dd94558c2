"""The API for alerts and their channels."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from core.api import json_body
from insights import groups
from insights.alerts import subscriptions
from insights.alerts.serializers import AlertSerializer, ChannelSerializer
from insights.models import Alert, Channel
from insights.serializers import (
    SelectionSerializer,
)
from insights.viewsets import GroupViewSet, requested_selection
from workspaces.api import AdminsOnly, workspace_of
from workspaces.viewsets import WorkspaceViewSet


@extend_schema_view(list=extend_schema(parameters=[SelectionSerializer]))
class AlertViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, GroupViewSet):
    queryset = Alert.objects.all()
    serializer_class = AlertSerializer
    group = "alert"

    def get_queryset(self) -> QuerySet[Alert]:
        if self.action != "list":
            return super().get_queryset()
        return groups.alerts_among(requested_selection(self.request))

    def partial_update(self, request: Request, **_: Any) -> Response:
        """Dismiss it, or open it again."""
        alert = self.get_object()
        given = AlertSerializer(alert, data=json_body(request))
        given.is_valid(raise_exception=True)
        self.get_queryset().filter(pk=alert.pk).update(**given.validated_data)
        return self.retrieve(request)


class ChannelViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, WorkspaceViewSet):
    """Where alerts are sent. Only an admin's key can see or change these."""

    queryset = Channel.objects.all()
    serializer_class = ChannelSerializer
    permission_classes = [AdminsOnly]

    def create(self, request: Request) -> Response:
        given = ChannelSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        site = request.build_absolute_uri("/")
        try:
            channel = subscriptions.add_channel(workspace_of(request), site, **given.validated_data)
        except subscriptions.TooManyChannels as reason:
            raise ValidationError({"address": [str(reason)]}) from None
        return Response(ChannelSerializer(channel).data, 201)
