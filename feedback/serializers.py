"""Serializers for a record and for the filters on records."""

from copy import copy
from typing import Any, Self

from django.http import QueryDict
from rest_framework import serializers

from feedback import limits
from feedback.filters import FILTERS, GROUPINGS, Filters
from feedback.metadata import METADATA
from feedback.models import Feedback
from feedback.serializer_fields import (
    Label,
    Metadata,
    Moment,
    Text,
    UnlessEmpty,
    rating_field,
)

MAX_METADATA_FILTERS = 20


class RecordSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    external_id = Label(help_text="With `source`, identifies the record when it is sent again.")
    text = Text(max_length=limits.TEXT)
    quoted_text = UnlessEmpty(
        limits.TEXT,
        help_text="Quoted mail and signature, which are not searched. Unless it is sent, even "
        "empty, they are taken out of `text`.",
    )
    attached_text = UnlessEmpty(
        None, read_only=True, allow_null=False, help_text="What its attachments say, if any do."
    )
    source = Label()  # type: ignore[assignment]
    category = Label()
    rating = rating_field(allow_null=True)
    language = Label(limits.LANGUAGE)
    submitted_at = Moment(required=False, allow_null=True)
    metadata = Metadata(required=False, allow_null=True)

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if unknown := sorted(data.keys() - self.fields.keys()):
            message = ["Unknown field. Put your own fields inside `metadata`."]
            names = [name.encode(errors="replace").decode() for name in unknown]
            raise serializers.ValidationError(dict.fromkeys(names, message))
        return values

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if isinstance(self.instance, Feedback):
            edited = copy(self.instance)
            vars(edited).update(attrs)
            if edited.clashes():
                message = "Another record has this source and external_id."
                raise serializers.ValidationError({"external_id": [message]})
        return attrs


class FiltersSerializer(serializers.Serializer[Any]):
    def get_fields(self) -> dict[str, Any]:
        filters = {name: each.parameter() for name, each in FILTERS.items()}
        groupings = {
            name: serializers.RegexField(
                group.parameter_pattern, required=False, help_text=group.help
            )
            for name, group in GROUPINGS.items()
        }
        return filters | super().get_fields() | groupings

    @classmethod
    def from_query(cls, query: QueryDict) -> Self:
        """Return a serializer for a query string.

        An empty parameter, as a form sends for a field that was left alone, is dropped.
        """
        data = query.dict()
        for name in [name for name in data if name in GROUPINGS and GROUPINGS[name].is_repeatable]:
            data[name] = ",".join(dict.fromkeys(filter(None, query.getlist(name))))
        return cls(data={name: value for name, value in data.items() if value != ""})

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for high, each in FILTERS.items():
            low = each.range_start
            if low in attrs and high in attrs and attrs[low] > attrs[high]:
                raise serializers.ValidationError({high: ["The range ends before it starts."]})
        attrs["groups"] = {name: attrs[name] for name in GROUPINGS if name in attrs}
        attrs["metadata"] = {
            limits.without_nul(name.removeprefix(METADATA)): limits.without_nul(value)
            for name, value in self.initial_data.items()
            if name.startswith(METADATA)
        }
        if len(attrs["metadata"]) > MAX_METADATA_FILTERS:
            message = f"Use at most {MAX_METADATA_FILTERS} of these filters."
            raise serializers.ValidationError({"metadata": [message]})
        return attrs

    def filters(self) -> Filters:
        """Validate the parameters, and return them as `Filters`."""
        self.is_valid(raise_exception=True)
        values = self.validated_data
        given = {name: values[name] for name in FILTERS if values.get(name, "") != ""}
        return Filters(**given, metadata=values["metadata"], groups=values["groups"])
