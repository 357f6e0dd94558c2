from typing import Any

from rest_framework import serializers

from feedback.serializer_fields import Label, Text
from insights.models import NAME
from insights.serializers import SelectionSerializer
from search.web.serializers import QUERY_LENGTH, TONE_NAMES, ToneCorrectionSerializer

MAX_ID = 2**63 - 1


class NewThemeSerializer(serializers.Serializer[Any]):
    description = Text(max_length=QUERY_LENGTH, help_text="As a customer would say it.")
    label = Label(NAME, default="", help_text="Otherwise the description.")  # type: ignore[assignment]
    tone = serializers.ChoiceField(
        TONE_NAMES, default="", allow_blank=True, help_text="Otherwise that of its best matches."
    )


class MoveSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(min_value=0, help_text="Where the statement starts.")
    theme = serializers.IntegerField(
        min_value=1, max_value=MAX_ID, allow_null=True, help_text="A fine theme, or null for none."
    )


class StatementChangeSerializer(MoveSerializer, ToneCorrectionSerializer):
    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        fields["tone"].required = fields["theme"].required = False
        return fields

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() == {"start"}:
            raise serializers.ValidationError({"tone": ["Give a tone, a theme or both."]})
        return attrs


class EditSerializer(serializers.Serializer[Any]):
    label = Label(
        NAME, source="given_label", help_text="Empty, it goes back to the one that was found."
    )  # type: ignore[assignment]
    hidden = serializers.BooleanField(source="is_hidden", required=False)
    filler = serializers.BooleanField(
        source="is_filler", required=False, help_text="Sets it aside, or restores it."
    )
    merged_into = serializers.IntegerField(
        min_value=1,
        max_value=MAX_ID,
        required=False,
        allow_null=True,
        help_text="A theme of the same level, or null to part them.",
    )


class ThemesQuerySerializer(SelectionSerializer):
    level = serializers.ChoiceField(["fine", "broad"], default="fine")
    hidden = serializers.BooleanField(default=False, help_text="List the hidden ones instead.")


class ThemeSerializer(serializers.Serializer[Any]):
    """A theme, with its figures and typical quotes."""

    id = serializers.IntegerField(source="group.pk")
    label = serializers.CharField(source="group.label")  # type: ignore[assignment]
    size = serializers.IntegerField()
    share = serializers.FloatField()
    mean_rating = serializers.FloatField(allow_null=True)
    tone = serializers.CharField(source="group.tone")
    impact = serializers.FloatField(
        allow_null=True, help_text="The mean rating, less that without its records."
    )
    broad = serializers.BooleanField(source="group.is_broad")
    parent = serializers.IntegerField(source="parent_id", allow_null=True)  # type: ignore[assignment]
    hidden = serializers.BooleanField(source="group.is_hidden")
    merged_into = serializers.IntegerField(source="group.merged_into_id", allow_null=True)
    filler = serializers.BooleanField(source="group.is_filler", help_text="It is set aside.")
    aside = serializers.CharField(source="group.aside", help_text="Why, or empty.")
    summary = serializers.CharField(source="group.summary", help_text="By a chat model, or empty.")
    trend = serializers.ListField(child=serializers.IntegerField(), help_text="Oldest first.")
    quotes = serializers.SerializerMethodField()

    def get_quotes(self, subject: Any) -> list[str]:
        # The view loads them for all themes at once, and passes them in the context.
        return [quote.text for quote in self.context["quotes"][subject.group.pk]]
