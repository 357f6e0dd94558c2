from typing import Any

from rest_framework import serializers

from feedback.serializer_fields import Label
from insights.models import NAME
from insights.serializers import SelectionSerializer


class EditSerializer(serializers.Serializer[Any]):
    label = Label(
        NAME, source="given_label", help_text="Empty, it goes back to the one that was found."
    )  # type: ignore[assignment]
    hidden = serializers.BooleanField(source="is_hidden", required=False)
    merged_into = serializers.IntegerField(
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
    impact = serializers.FloatField(allow_null=True)
    broad = serializers.BooleanField(source="group.is_broad")
    parent = serializers.IntegerField(source="parent_id", allow_null=True)  # type: ignore[assignment]
    hidden = serializers.BooleanField(source="group.is_hidden")
    merged_into = serializers.IntegerField(source="group.merged_into_id", allow_null=True)
    filler = serializers.BooleanField(source="group.is_filler", help_text="Remarks with no detail.")
    trend = serializers.ListField(child=serializers.IntegerField(), help_text="Oldest first.")
    quotes = serializers.SerializerMethodField()

    def get_quotes(self, subject: Any) -> list[str]:
        # The view loads them for all themes at once, and passes them in the context.
        return [quote.text for quote in self.context["quotes"][subject.group.pk]]
