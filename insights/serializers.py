from typing import Any

from django.db.models import QuerySet
from django.http import QueryDict
from rest_framework import serializers

from feedback.serializers import Label, Number, RecordSerializer
from insights import suggester
from insights.models import Alert, Run, Suggestion
from insights.trends.periods import STEPS
from search.query.selection import Selection
from search.web.serializers import QUERY_LENGTH, TONE_NAMES, MatchingSerializer
from workspaces.models import Workspace


class SelectionSerializer(MatchingSerializer):
    q = Label(QUERY_LENGTH, default="", help_text="Only this search's matches.")

    def selection(self, workspace: Workspace) -> Selection:
        return Selection(workspace, self.options(), self.validated_data["q"])


class ThemesQuerySerializer(SelectionSerializer):
    level = serializers.ChoiceField(["fine", "broad"], default="fine")
    hidden = serializers.BooleanField(default=False, help_text="List the hidden ones instead.")


class TrendQuerySerializer(SelectionSerializer):
    interval = serializers.ChoiceField(list(STEPS), required=False)


class SuggestionsQuerySerializer(SelectionSerializer):
    min_confidence = Number(default=suggester.CONFIDENT, min_value=0, max_value=1)
    suggested = Label(allow_null=False, help_text="Only those for this category.")

    def suggestions(self, workspace: Workspace) -> QuerySet[Suggestion]:
        found = suggester.open_among(self.selection(workspace).unfolded().records())
        given = self.validated_data
        found = found.filter(confidence__gte=given["min_confidence"])
        return found.filter(category=given["suggested"]) if given.get("suggested") else found


def side(query: QueryDict, name: str) -> SelectionSerializer:
    """The parameters that both sides of a comparison share, and then those of this one."""
    own = query.copy()
    for key in query:
        if key.startswith(f"{name}.") and query[key]:
            own[key.removeprefix(f"{name}.")] = str(query[key])
    return SelectionSerializer.from_query(own)


class RunSerializer(serializers.ModelSerializer[Run]):
    class Meta:
        model = Run
        fields = ["id", "state", "done", "total", "error", "report"]
        read_only_fields = fields


class ThemeSerializer(serializers.Serializer[Any]):
    """Takes a Subject, with its survey's quotes in the context."""

    id = serializers.IntegerField(source="of.pk")
    label = serializers.CharField(source="of.label")  # type: ignore[assignment]
    size = serializers.IntegerField()
    share = serializers.FloatField()
    mean_rating = serializers.FloatField(allow_null=True)
    broad = serializers.BooleanField(source="of.is_broad")
    parent = serializers.IntegerField(source="parent_id", allow_null=True)  # type: ignore[assignment]
    hidden = serializers.BooleanField(source="of.is_hidden")
    merged_into = serializers.IntegerField(source="of.merged_into_id", allow_null=True)
    filler = serializers.BooleanField(source="of.is_filler", help_text="Remarks with no detail.")
    trend = serializers.ListField(child=serializers.IntegerField(), help_text="Oldest first.")
    quotes = serializers.SerializerMethodField()

    def get_quotes(self, subject: Any) -> list[str]:
        return [record.full_text.strip() for record in self.context["quotes"][subject.of.pk]]


class StatementSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(help_text="In `text`, followed by the attachments' texts.")
    end = serializers.IntegerField()
    text = serializers.CharField()
    tone = serializers.ChoiceField(
        TONE_NAMES, allow_null=True, help_text="null while it is pending."
    )
    corrected = serializers.BooleanField(source="is_corrected", help_text="An editor set the tone.")
    theme = serializers.IntegerField(allow_null=True, help_text="That of its record.")


class TopicMarkSerializer(serializers.Serializer[Any]):
    feedback = serializers.IntegerField(help_text="A record's id.")
    match = serializers.BooleanField(allow_null=True, help_text="null takes the mark back.")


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
    id = serializers.IntegerField(source="of.pk")
    label = serializers.CharField(source="of")  # type: ignore[assignment]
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


class SuggestionSerializer(serializers.Serializer[Suggestion]):
    record = RecordSerializer(source="feedback")
    category = serializers.CharField()
    confidence = serializers.FloatField()


class ChoiceOfRecordsSerializer(serializers.Serializer[Any]):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), max_length=1000
    )


class ChangedSerializer(serializers.Serializer[Any]):
    changed = serializers.IntegerField()


class AlertSerializer(serializers.ModelSerializer[Alert]):
    kind = serializers.CharField(read_only=True, help_text="spike, issue or match.")
    dismissed = serializers.BooleanField(source="is_dismissed")

    class Meta:
        model = Alert
        fields = ["id", "kind", "subject", "summary", "theme", "topic", "issue", "size"]
        fields += ["expected", "created_at", "dismissed"]
        read_only_fields = fields


class MapSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField(help_text="A larger map shows an even sample.")
    faithfulness = serializers.DictField(child=serializers.FloatField())
    themes = serializers.DictField(help_text="By id: label, broad theme's id and label.")
    id = serializers.ListField(child=serializers.IntegerField())
    x = serializers.ListField(child=serializers.IntegerField())
    y = serializers.ListField(child=serializers.IntegerField())
    theme = serializers.ListField(child=serializers.IntegerField())
    rating = serializers.ListField(child=serializers.FloatField(allow_null=True))
    day = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    hits = serializers.ListField(child=serializers.IntegerField(), allow_null=True)
