from typing import Any

from django.conf import settings
from django.core.validators import validate_email
from django.http import HttpRequest
from rest_framework import serializers
from rest_framework.request import Request

from insights.alerts import dispatcher, webhooks
from insights.models import Alert, Channel
from workspaces.models import Workspace

MOST_CHANNELS = 50


class ChannelSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    kind = serializers.CharField(read_only=True, help_text="email or webhook.")
    address = serializers.CharField(max_length=2000, help_text="An e-mail address or a URL.")
    events = serializers.ListField(
        child=serializers.ChoiceField(Alert.Kind.values),
        default=lambda: list(Alert.Kind.values),
        allow_empty=False,
    )
    secret = serializers.CharField(read_only=True, help_text="Signs a webhook's messages.")
    last_error = serializers.CharField(read_only=True)

    def validate_address(self, address: str) -> str:
        try:
            if "://" in address:
                webhooks.parsed(address)
            else:
                validate_email(address)
                if not settings.SENDS_EMAIL:
                    raise webhooks.Undelivered(dispatcher.NO_EMAIL)
        except webhooks.Undelivered as reason:
            raise serializers.ValidationError(str(reason)) from None
        return address

    def add(self, workspace: Workspace, request: HttpRequest | Request) -> Channel:
        self.is_valid(raise_exception=True)
        if workspace.channels.count() >= MOST_CHANNELS:
            raise serializers.ValidationError({"address": [f"There can be {MOST_CHANNELS}."]})
        address, events = self.validated_data["address"], self.validated_data["events"]
        return workspace.channels.create(
            kind=Channel.Kind.WEBHOOK if "://" in address else Channel.Kind.EMAIL,
            address=address,
            events=sorted(set(events)),
            site=request.build_absolute_uri("/").rstrip("/"),
        )


class AlertSerializer(serializers.ModelSerializer[Alert]):
    kind = serializers.CharField(read_only=True, help_text="spike, issue or match.")
    dismissed = serializers.BooleanField(source="is_dismissed")

    class Meta:
        model = Alert
        fields = ["id", "kind", "subject", "summary", "theme", "topic", "issue", "size"]
        fields += ["expected", "created_at", "dismissed"]
        read_only_fields = fields
