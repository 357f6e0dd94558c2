"""The options that the API and the command line share."""

import codecs
from typing import Any
from zoneinfo import available_timezones

from rest_framework import serializers

from feedback.importing import dates
from feedback.importing.plan import OPTIONS, Choices, Role
from feedback.serializer_fields import Label


def _columns(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=Label(2000), required=False, help_text=help_text)


class OptionsSerializer(serializers.Serializer[Any]):
    text_column = _columns("the feedback text; repeat it for one record per answer")
    title_column = Label(2000, help_text="put before the text")
    id_column = Label(2000)
    date_column = Label(2000)
    rating_column = Label(2000)
    category_column = Label(2000)
    language_column = Label(2000)
    source_column = Label(2000)
    side_column = Label(2000, help_text="says who wrote a row; the company's replies are skipped")
    keep_column = _columns("keep as a field, even if it looks personal; can be repeated")
    ignore_column = _columns("leave out; can be repeated")
    date_order = serializers.ChoiceField(
        [dates.DAY, dates.MONTH],
        required=False,
        allow_blank=True,
        help_text="day or month: which comes first in 03/04/2026",
    )
    time_zone = Label(help_text="for dates that name none, such as Europe/Berlin")
    source = Label(help_text="for rows that name none; ids are unique within a source")  # type: ignore[assignment]
    encoding = Label(help_text="such as windows-1252, if the detected one is wrong")
    sheet = Label(help_text="of a spreadsheet; by default the longest")
    restore_deleted = serializers.BooleanField(
        default=False, help_text="bring back rows whose records were deleted; admins only"
    )
    replace_edits = serializers.BooleanField(
        default=False, help_text="take the file's values even where they were edited away here"
    )

    def flags(self) -> dict[str, bool]:
        """Returns the fields of the import that these options set."""
        given = self.validated_data
        return {
            "restores_deleted": given["restore_deleted"],
            "replaces_edits": given["replace_edits"],
        }

    def validate_time_zone(self, name: str) -> str:
        if name and name not in available_timezones():
            raise serializers.ValidationError("Use a name such as Europe/Berlin.")
        return name

    def validate_encoding(self, name: str) -> str:
        if not name:
            return ""
        try:
            b"text".decode(name, "replace")  # Refuses codecs that are not for text, such as rot13.
            return codecs.lookup(name).name
        except (LookupError, ValueError):
            raise serializers.ValidationError("Use a name such as windows-1252.") from None

    def choices(self) -> Choices:
        self.is_valid(raise_exception=True)
        given = self.validated_data
        options: dict[str, Role] = {f"{role}_column": role for role in OPTIONS}
        options |= {"keep_column": Role.METADATA, "ignore_column": Role.IGNORE}
        roles = []
        for option, role in options.items():
            columns = given.get(option, [])
            if isinstance(columns, str):
                columns = [columns]
            roles += [(column, role.value) for column in columns if column]
        others = ["date_order", "time_zone", "source", "encoding", "sheet"]
        return Choices(roles, **{name: given.get(name, "") for name in others})
