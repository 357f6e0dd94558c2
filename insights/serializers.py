from typing import Any

from rest_framework import serializers

from feedback.serializer_fields import Label, Number
from feedback.serializers import RecordSerializer
from insights import suggester
from insights.models import Run, Suggestion
from search.query.selection import Selection
from search.web.serializers import QUERY_LENGTH, TONE_NAMES, MatchingSerializer
from workspaces.models import Workspace


class SelectionSerializer(MatchingSerializer):
    q = Label(QUERY_LENGTH, default="", help_text="Only this search's matches.")

    def selection(self, workspace: Workspace) -> Selection:
        return Selection(workspace, self.options(), self.validated_data["q"])


class SuggestionsQuerySerializer(SelectionSerializer):
    min_confidence = Number(default=suggester.CONFIDENT, min_value=0, max_value=1)
    suggested = Label(allow_null=False, help_text="Only those for this category.")


class RunSerializer(serializers.ModelSerializer[Run]):
    class Meta:
        model = Run
        fields = ["id", "state", "done", "total", "error", "report"]
        read_only_fields = fields


class StatementSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(help_text="In `text`, followed by the attachments' texts.")
    end = serializers.IntegerField()
    text = serializers.CharField()
    tone = serializers.ChoiceField(
        TONE_NAMES, allow_null=True, help_text="null while it is pending."
    )
    corrected = serializers.BooleanField(source="is_corrected", help_text="An editor set the tone.")
    theme = serializers.IntegerField(allow_null=True, help_text="The id of its fine theme.")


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


class MapSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField(help_text="A larger map shows an even sample.")
    faithfulness = serializers.DictField(child=serializers.FloatField())
    themes = serializers.DictField(help_text="By id: label, broad theme's id and label.")
    tones = serializers.DictField(child=serializers.CharField(), help_text="By theme id.")
    id = serializers.ListField(child=serializers.IntegerField())
    x = serializers.ListField(child=serializers.IntegerField())
    y = serializers.ListField(child=serializers.IntegerField())
    theme = serializers.ListField(child=serializers.IntegerField())
    rating = serializers.ListField(child=serializers.FloatField(allow_null=True))
    day = serializers.ListField(child=serializers.IntegerField(allow_null=True))
    hits = serializers.ListField(child=serializers.IntegerField(), allow_null=True)
