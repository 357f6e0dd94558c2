import datetime
from typing import Any

from rest_framework import serializers

from feedback import limits
from feedback.serializer_fields import Text
from insights.models import NAME, Topic
from insights.serializers import SelectionSerializer
from insights.trends.effects import Verdict
from insights.trends.periods import STEPS


class TrendQuerySerializer(SelectionSerializer):
    interval = serializers.ChoiceField(list(STEPS), required=False)


class EventSerializer(serializers.Serializer[Any]):
    """Takes the `workspace` in its context, to validate."""

    id = serializers.IntegerField(read_only=True)
    date = serializers.DateField(error_messages={"invalid": "Write it like 2026-03-31."})
    name = Text(max_length=NAME)
    topic = serializers.IntegerField(
        source="topic_id",
        required=False,
        allow_null=True,
        min_value=1,
        max_value=2**63 - 1,
        help_text="With a topic's id, it shows only for that topic and its theme.",
    )

    def validate_date(self, day: datetime.date) -> datetime.date:
        limits.check_date(datetime.datetime.combine(day, datetime.time.min, datetime.UTC))
        return day

    def validate_topic(self, pk: int | None) -> int | None:
        if pk and not Topic.objects.filter(workspace=self.context["workspace"], pk=pk).exists():
            raise serializers.ValidationError("There is no such topic.")
        return pk


class PeriodFiguresSerializer(serializers.Serializer[Any]):
    start = serializers.DateField()
    end = serializers.DateField()
    count = serializers.IntegerField()
    total = serializers.IntegerField()
    share = serializers.FloatField(allow_null=True)
    rated = serializers.IntegerField(help_text="How many of its records have a rating.")
    mean_rating = serializers.FloatField(allow_null=True)
    nps = serializers.FloatField(allow_null=True, help_text="For ratings of 0 to 10.")


class PointSerializer(PeriodFiguresSerializer):
    spike = serializers.BooleanField(source="is_spike")

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        # A serializer has an attribute of this name already.
        meaning = "The data, a filter or the present cuts it short."
        partial = serializers.BooleanField(source="is_partial", help_text=meaning)
        return super().get_fields() | {"partial": partial}


class EffectSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="event.pk")
    date = serializers.DateField(source="event.date")
    name = serializers.CharField(source="event.name")
    topic = serializers.IntegerField(source="event.topic_id", allow_null=True)
    days = serializers.IntegerField(help_text="In each window.")
    before = PeriodFiguresSerializer(allow_null=True)
    after = PeriodFiguresSerializer(allow_null=True)
    verdict = serializers.CharField(
        help_text=f"On the share, or on the count of all feedback: {', '.join(Verdict)}."
    )
    rating_verdict = serializers.CharField(allow_null=True, help_text="On the mean rating.")


class SeriesSerializer(serializers.Serializer[Any]):
    interval = serializers.CharField()
    count = serializers.IntegerField()
    undated = serializers.IntegerField()
    earlier = serializers.IntegerField(source="earlier.count", help_text="Before the first point.")
    later = serializers.IntegerField(source="later.count", help_text="Dated in the future.")
    points = PointSerializer(many=True)
    events = EffectSerializer(source="effects", many=True)


class DifferenceSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField(help_text="theme or topic.")
    id = serializers.IntegerField(source="group.pk")
    label = serializers.CharField(source="group")  # type: ignore[assignment]
    tone = serializers.CharField(help_text="Empty if it has none.")
    a = serializers.IntegerField()
    b = serializers.IntegerField()
    share_a = serializers.FloatField()
    share_b = serializers.FloatField()
    clear = serializers.BooleanField(source="is_clear", help_text="Too large to be chance.")


class DifferencesSerializer(serializers.Serializer[Any]):
    a = serializers.IntegerField()
    b = serializers.IntegerField()
    results = DifferenceSerializer(many=True)


class IssueSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    label = serializers.CharField()  # type: ignore[assignment]
    size = serializers.IntegerField()
    first_seen = serializers.DateTimeField(allow_null=True)
    last_seen = serializers.DateTimeField(allow_null=True)
