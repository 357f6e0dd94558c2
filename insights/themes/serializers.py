from typing import Any

from rest_framework import serializers

from core.database import writing
from feedback.serializers import Label
from insights.models import NAME, Theme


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
