from typing import Any

from django.core.validators import URLValidator
from rest_framework import serializers

from feedback.filters import FILTERS, GROUPINGS
from feedback.metadata import METADATA
from feedback.serializer_fields import Label, Text
from feedback.serializers import RecordSerializer
from insights.models import NAME, Theme, Topic
from insights.models.topics import URL
from insights.topics import checks, edits, tagger
from insights.topics.learner import Question
from search.web.serializers import QUERY_LENGTH, MatchingSerializer
from workspaces.models import User

NOTES = 10_000


def is_savable_filter(name: str) -> bool:
    """Tells whether a search parameter can be saved in a topic.

    A theme or a map's area changes by itself, and a topic's meaning must not.
    """
    if name in FILTERS:
        return FILTERS[name].is_stable
    is_filter = name in MatchingSerializer().fields or name.startswith(METADATA)
    return is_filter and (name == "tone" or name not in [*GROUPINGS, "collapse"])


class LinkValidator(URLValidator):
    """Takes http and https, and a host with no dot, as a tracker on an intranet may have."""

    schemes = ["http", "https"]
    regex = r"^https?://[^\s/?#]+(?:[/?#]\S*)?\Z"
    message = "Enter an address that starts with http:// or https://."


class TopicChangeSerializer(serializers.Serializer[Any]):
    """Takes the `workspace` in its context."""

    name = Text(max_length=NAME, required=False)
    alerts_on_match = serializers.BooleanField(required=False)
    owner = Label(help_text="A member's username, or null.")
    status = serializers.ChoiceField(Topic.Status.choices, required=False)
    notes = Label(NOTES)
    ticket_url = Label(URL)

    def validate_owner(self, username: str) -> User | None:
        user = edits.possible_owners(self.context["workspace"]).filter(username=username).first()
        if username and not user:
            raise serializers.ValidationError("No member of this workspace has that username.")
        return user

    def validate_ticket_url(self, address: str) -> str:
        if address:
            LinkValidator()(address)
        return address


class NewTopicSerializer(TopicChangeSerializer):
    q = Text(max_length=QUERY_LENGTH, required=False, help_text="The search to follow.")
    filters = serializers.DictField(
        child=serializers.CharField(max_length=1000),
        required=False,
        help_text="Search's filters and options, such as `tone` and `strictness`.",
    )
    theme = serializers.IntegerField(
        required=False, help_text="The id of a theme to follow, in place of a search."
    )

    def validate_filters(self, given: dict[str, str]) -> dict[str, str]:
        if not all(is_savable_filter(name) and name.isprintable() for name in given):
            raise serializers.ValidationError("Only search's own filters can be saved.")
        MatchingSerializer(data=given).is_valid(raise_exception=True)
        return given

    def validate_theme(self, pk: int) -> Theme:
        if not (theme := Theme.objects.filter(workspace=self.context["workspace"], pk=pk).first()):
            raise serializers.ValidationError("There is no such theme.")
        return theme

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "theme" not in attrs:
            if "q" not in attrs:
                raise serializers.ValidationError({"q": ["This field is required."]})
            return {"filters": {}} | attrs
        if "q" in attrs or attrs.pop("filters", None):
            raise serializers.ValidationError({"theme": ["Follow a theme or a search, not both."]})
        return attrs


class TopicEstimateSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    low = serializers.IntegerField(help_text="With `high`, a 90% confidence interval.")
    high = serializers.IntegerField()
    answers = serializers.IntegerField()


class TopicSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="topic.pk")
    name = serializers.CharField(source="topic.name")
    q = serializers.CharField(source="topic.query")
    filters = serializers.DictField(source="topic.parameters")
    theme = serializers.IntegerField(source="topic.theme_id", allow_null=True)
    alerts_on_match = serializers.BooleanField(source="topic.alerts_on_match")
    owner = serializers.CharField(source="topic.owner", allow_null=True)
    status = serializers.CharField(source="topic.status")
    notes = serializers.CharField(source="topic.notes")
    ticket_url = serializers.CharField(source="topic.ticket_url")
    counting = serializers.BooleanField(source="topic.is_counting", help_text="The count is old.")
    count = serializers.IntegerField(source="tally.count", help_text="The records that match.")
    estimate = TopicEstimateSerializer(
        allow_null=True, help_text="The checked count. Null without a check, and under filters."
    )
    low = serializers.IntegerField(
        help_text="The estimate's. Without one, the matches that are sure, which is no bound."
    )
    high = serializers.IntegerField(
        help_text="The estimate's. Without one, the records that may match, which is no bound."
    )
    marks = serializers.IntegerField(source="tally.marks")
    trust = serializers.CharField(source="tally.trust", help_text="untaught, rough or fair.")

    def to_representation(self, instance: Topic) -> dict[str, Any]:
        records = self.context.get("records")
        tally = tagger.tally(instance, records)
        estimate = checks.estimate(instance) if records is None else None
        low, high = (estimate.low, estimate.high) if estimate else (tally.sure, tally.possible)
        return super().to_representation(
            {"topic": instance, "tally": tally, "estimate": estimate, "low": low, "high": high}
        )


class QuestionSerializer(RecordSerializer):
    """A record, with the statement of it that is likeliest to be about the topic."""

    statement = serializers.CharField(read_only=True, required=False)
    start = serializers.IntegerField(read_only=True, required=False)
    end = serializers.IntegerField(read_only=True, required=False)

    def to_representation(self, instance: Question) -> dict[str, Any]:
        asked = {"statement": instance.text, "start": instance.start, "end": instance.end}
        return dict(RecordSerializer(instance.record).data) | asked


class AnswerSerializer(serializers.Serializer[Any]):
    feedback = serializers.IntegerField(help_text="A record's id.")
    match = serializers.BooleanField(allow_null=True, help_text="null takes the answer back.")


class TopicMarkSerializer(AnswerSerializer):
    start = serializers.IntegerField(
        min_value=0,
        allow_null=True,
        default=None,
        help_text="Where the statement that a yes is about begins. By default, the likeliest.",
    )


class NewCheckSerializer(serializers.Serializer[Any]):
    again = serializers.BooleanField(default=False, help_text="Begin anew with today's records.")


class CheckSerializer(serializers.Serializer[Any]):
    began_at = serializers.DateTimeField(allow_null=True)
    records = serializers.IntegerField(source="size", help_text="How many it began with.")
    arrived = serializers.IntegerField(help_text="The records that have come since.")
    gone = serializers.IntegerField(help_text="The records that have gone since.")
    answers = serializers.IntegerField()
    estimate = TopicEstimateSerializer(allow_null=True, help_text="For today's records.")
    at_start = TopicEstimateSerializer(allow_null=True, help_text="For those that it began with.")
    question = QuestionSerializer(allow_null=True, help_text="The record to answer about next.")
