from typing import Any

from rest_framework import serializers

from core.database import writing
from feedback.serializers import Label
from insights.models import NAME, Theme
from insights.serializers import SelectionSerializer


class EditSerializer(serializers.Serializer[Any]):
    label = Label(NAME, help_text="Empty, it goes back to the one that was found.")  # type: ignore[assignment]
    hidden = serializers.BooleanField(required=False)
    merged_into = serializers.IntegerField(
        required=False,
        allow_null=True,
        help_text="A theme of the same level, or null to part them.",
    )

    def apply(self, theme: Theme) -> None:
        self.is_valid(raise_exception=True)
        given, names = self.validated_data, {"label": "given_label", "hidden": "is_hidden"}
        changes = {field: given[name] for name, field in names.items() if name in given}
        with writing(theme.workspace_id):
            if "merged_into" in given:
                changes["merged_into"] = target = _target(theme, given["merged_into"])
                if target:  # No chains, so that one step always reaches the theme that is shown.
                    theme.merged.update(merged_into=target)
            Theme.objects.filter(pk=theme.pk).update(**changes)


def _target(theme: Theme, pk: int | None) -> Theme | None:
    if pk is None:
        return None
    peers = theme.workspace.themes.filter(is_broad=theme.is_broad, merged_into=None)
    if target := peers.exclude(pk=theme.pk).filter(pk=pk).first():
        return target
    raise serializers.ValidationError({"merged_into": ["Choose another theme of the same level."]})


class ThemesQuerySerializer(SelectionSerializer):
    level = serializers.ChoiceField(["fine", "broad"], default="fine")
    hidden = serializers.BooleanField(default=False, help_text="List the hidden ones instead.")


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
