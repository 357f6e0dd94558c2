from typing import Any

from django.http import QueryDict
from rest_framework import serializers

from insights.serializers import SelectionSerializer
from insights.trends.periods import STEPS


class TrendQuerySerializer(SelectionSerializer):
    interval = serializers.ChoiceField(list(STEPS), required=False)


def side_serializer(query: QueryDict, name: str) -> SelectionSerializer:
    """Returns the serializer for one side of a comparison.

    It has the parameters that both sides share, overridden by those of this one.
    """
    own = query.copy()
    for key in query:
        if key.startswith(f"{name}.") and query[key]:
            own[key.removeprefix(f"{name}.")] = str(query[key])
    return SelectionSerializer.from_query(own)


class PointSerializer(serializers.Serializer[Any]):
    start = serializers.DateField()
    end = serializers.DateField()
    count = serializers.IntegerField()
    total = serializers.IntegerField()
    share = serializers.FloatField(allow_null=True)
    spike = serializers.BooleanField(source="is_spike")


class SeriesSerializer(serializers.Serializer[Any]):
    interval = serializers.CharField()
    count = serializers.IntegerField()
    undated = serializers.IntegerField()
    points = PointSerializer(many=True)


class DifferenceSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField(help_text="theme or topic.")
    id = serializers.IntegerField(source="group.pk")
    label = serializers.CharField(source="group")  # type: ignore[assignment]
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
