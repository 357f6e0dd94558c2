"""A report's parameters, the same for the page, the API and the command, and its JSON."""

from types import SimpleNamespace
from typing import Any

from rest_framework import serializers

from feedback import limits
from feedback.extracts.values import COLUMNS
from feedback.metadata import METADATA
from feedback.serializer_fields import Label
from insights.serializers import SelectionSerializer
from insights.topics.serializers import TopicEstimateSerializer

EVERYTHING = 500
MAX_DAYS = 3_660
FORMATS = ["json", "text", "html", "xlsx"]


class ReportQuerySerializer(SelectionSerializer):
    days = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=MAX_DAYS,
        help_text="The last so many days: up to `until`, or to the last day that has feedback.",
    )
    by = Label(
        limits.LABEL + len(METADATA),
        help_text="The field of the breakdown: source, category, language or metadata.NAME.",
    )
    order = serializers.ChoiceField(
        ["count", "impact"], default="count", help_text="What ranks the themes: count or impact."
    )
    limit = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=EVERYTHING,
        help_text="The most themes of a tone. By default json and xlsx have all, others the top.",
    )
    format = serializers.ChoiceField(FORMATS, required=False, help_text="json, text, html or xlsx.")

    def validate_by(self, name: str) -> str:
        if name not in COLUMNS and (name == METADATA or not name.startswith(METADATA)):
            raise serializers.ValidationError("Use source, category, language or metadata.NAME.")
        return name

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "days" in attrs and "since" in attrs:
            raise serializers.ValidationError({"days": ["Give this or a first day, not both."]})
        return super().validate(attrs)


class Rounded(serializers.FloatField):
    def to_representation(self, value: float) -> Any:
        return round(float(value), 4) + 0.0  # Never -0.0.


class SpanSerializer(serializers.Serializer[Any]):
    since = serializers.DateField()
    until = serializers.DateField()


class PartSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(source="size")
    total = serializers.IntegerField(help_text="What `share` is a share of.")
    share = Rounded()
    url = serializers.CharField(help_text="The page that lists the records.")


class StepSerializer(serializers.Serializer[Any]):
    since = serializers.DateField(source="span.since")
    until = serializers.DateField(source="span.until")
    count = serializers.IntegerField(source="size")
    total = serializers.IntegerField()


class CountedSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(source="part.size")
    share = Rounded(source="part.share")
    url = serializers.CharField(source="part.url", help_text="The page that lists the records.")


class NamedSerializer(CountedSerializer):
    id = serializers.IntegerField()
    label = serializers.CharField()  # type: ignore[assignment]


class QuotedSerializer(NamedSerializer):
    quotes = serializers.SerializerMethodField()

    def get_quotes(self, finding: Any) -> list[str]:
        return [quote.text for quote in finding.quotes]


class FindingSerializer(QuotedSerializer):
    impact = Rounded(
        allow_null=True, help_text="The mean rating of all records, less the mean without these."
    )
    nps_impact = Rounded(allow_null=True, help_text="The same for NPS, from ratings of 0 to 10.")
    summary = serializers.CharField()
    trend = StepSerializer(many=True)


class AboutFinding(FindingSerializer):
    """Something that has a finding, whose fields it shows among its own."""

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return super().to_representation(SimpleNamespace(**vars(instance.finding) | vars(instance)))


class WindowSerializer(serializers.Serializer[Any]):
    now = SpanSerializer()
    before = SpanSerializer()


class ChangeSerializer(AboutFinding):
    tone = serializers.CharField()
    direction = serializers.CharField(help_text="new, rising or falling.")
    periods = WindowSerializer(source="window")
    now = PartSerializer()
    before = PartSerializer()


class FollowedSerializer(AboutFinding):
    theme = serializers.IntegerField(allow_null=True, help_text="Null for a followed search.")
    owner = serializers.CharField()
    status = serializers.CharField()
    ticket_url = serializers.CharField()
    estimate = TopicEstimateSerializer(allow_null=True, help_text="Only without filters.")


class ReportScoreSerializer(serializers.Serializer[Any]):
    out_of = serializers.IntegerField(source="scale.top", allow_null=True)
    rated = serializers.IntegerField()
    mean_rating = Rounded()
    nps = Rounded(allow_null=True)


class GrievanceSerializer(NamedSerializer):
    stands_out = serializers.BooleanField(help_text="Commoner here than elsewhere, beyond chance.")


class SegmentSerializer(CountedSerializer):
    value = serializers.CharField()
    rating = ReportScoreSerializer(source="score", allow_null=True)
    complaints = GrievanceSerializer(many=True)


class SegmentsSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    values = serializers.IntegerField(help_text="How many there are.")
    results = SegmentSerializer(source="rows", many=True)


class ReportSerializer(serializers.Serializer[Any]):
    complaints = FindingSerializer(source="sections.complaint.findings", many=True)
    praise = FindingSerializer(source="sections.praise.findings", many=True)
    requests = FindingSerializer(source="sections.request.findings", many=True)
    changes = ChangeSerializer(many=True)
    remarks = FindingSerializer(source="sections.neutral.findings", many=True)
    new_subjects = QuotedSerializer(many=True, help_text="Emerging issues, with the issue's id.")
    followed = FollowedSerializer(many=True, help_text="Topics, with the topic's id.")
    unnamed_complaints = PartSerializer(source="unnamed")
    count = serializers.IntegerField(source="scope.size")
    spam = PartSerializer(help_text="Part of every total, unless `without=spam`.")
    undated = PartSerializer(help_text="Left out, since a period was asked for.")
    period = SpanSerializer(allow_null=True)
    compared = WindowSerializer(many=True)
    ratings = ReportScoreSerializer(source="scope.scores", many=True, help_text="One a scale.")
    breakdown = SegmentsSerializer(source="segments", allow_null=True)
