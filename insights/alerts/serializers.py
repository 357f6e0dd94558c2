from typing import Any

from django.conf import settings
from django.core.validators import validate_email
from rest_framework import serializers

from insights.alerts import dispatcher, webhooks
from insights.models import Alert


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
                webhooks.parse_url(address)
            else:
                validate_email(address)
                if not settings.SENDS_EMAIL:
                    raise webhooks.Undelivered(dispatcher.NO_EMAIL)
        except webhooks.Undelivered as reason:
            raise serializers.ValidationError(str(reason)) from None
        return address


class AlertSerializer(serializers.ModelSerializer[Alert]):
    kind = serializers.CharField(read_only=True, help_text="spike, issue or match.")
    dismissed = serializers.BooleanField(source="is_dismissed")

    class Meta:
        model = Alert
        fields = ["id", "kind", "subject", "summary", "theme", "topic", "issue", "size"]
        fields += ["expected", "created_at", "dismissed"]
        read_only_fields = fields
