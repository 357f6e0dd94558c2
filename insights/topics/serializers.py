from typing import Any

from rest_framework import serializers

from feedback.filters import FILTERS, GROUPINGS
from feedback.serializer_fields import Text
from feedback.serializers import METADATA
from insights.models import NAME, Topic
from insights.topics import tagger
from search.web.serializers import QUERY_LENGTH, MatchingSerializer


def is_savable_filter(name: str) -> bool:
    """Tells whether a search parameter can be saved in a topic.

    A theme or a map's area changes by itself, and a topic's meaning must not.
    """
    if name in FILTERS:
        return FILTERS[name].is_cacheable
    is_filter = name in MatchingSerializer().fields or name.startswith(METADATA)
    return is_filter and (name == "tone" or name not in [*GROUPINGS, "collapse"])


class TopicChangeSerializer(serializers.Serializer[Any]):
    name = Text(max_length=NAME, required=False)
    alerts_on_match = serializers.BooleanField(required=False)


class NewTopicSerializer(TopicChangeSerializer):
    q = Text(max_length=QUERY_LENGTH)
    filters = serializers.DictField(
        child=serializers.CharField(max_length=1000),
        default=dict,
        help_text="Search's filters and options, such as `tone` and `strictness`.",
    )

    def validate_filters(self, given: dict[str, str]) -> dict[str, str]:
        if not all(is_savable_filter(name) and name.isprintable() for name in given):
            raise serializers.ValidationError("Only search's own filters can be saved.")
        MatchingSerializer(data=given).is_valid(raise_exception=True)
        return given


class TopicSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="topic.pk")
    name = serializers.CharField(source="topic.name")
    q = serializers.CharField(source="topic.query")
    filters = serializers.DictField(source="topic.parameters")
    alerts_on_match = serializers.BooleanField(source="topic.alerts_on_match")
    counting = serializers.BooleanField(source="topic.is_counting", help_text="The count is old.")
    count = serializers.IntegerField(source="tally.count")
    low = serializers.IntegerField(source="tally.low")
    high = serializers.IntegerField(source="tally.high")
    marks = serializers.IntegerField(source="tally.marks")
    trust = serializers.CharField(source="tally.trust", help_text="untaught, rough or fair.")

    def to_representation(self, instance: Topic) -> dict[str, Any]:
        records = self.context.get("records")
        return super().to_representation(
            {"topic": instance, "tally": tagger.tally(instance, records)}
        )


class TopicMarkSerializer(serializers.Serializer[Any]):
    feedback = serializers.IntegerField(help_text="A record's id.")
    match = serializers.BooleanField(allow_null=True, help_text="null takes the mark back.")
