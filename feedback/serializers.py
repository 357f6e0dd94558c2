from copy import copy
from dataclasses import fields
from datetime import datetime, time
from typing import Any, Self

from django.http import QueryDict
from django.utils.dateparse import parse_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.fields import SkipField

from feedback import ingest, limits
from feedback.filters import GROUPINGS, Filters
from feedback.models import Feedback

METADATA = "metadata."
MOST_METADATA_FILTERS = 20


class Text(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        text = limits.without_nul(data)
        if not text.strip():
            self.fail("blank")
        return text


class Label(serializers.CharField):
    """Optional, with null meaning the same as empty."""

    def __init__(self, max_length: int | None = limits.LABEL, **kwargs: Any) -> None:
        optional: dict[str, Any] = {"required": False, "allow_blank": True, "allow_null": True}
        super().__init__(max_length=max_length, **optional | kwargs)

    def run_validation(self, data: Any = serializers.empty) -> str:
        cleaned = limits.without_nul(data) if isinstance(data, str) else data
        return super().run_validation(cleaned) or ""


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if isinstance(data, bool) or number != number:
            self.fail("invalid")
        return number


def rating_field(**kwargs: Any) -> Number:
    return Number(required=False, min_value=-limits.RATING, max_value=limits.RATING, **kwargs)


class Moment(serializers.DateTimeField):
    default_error_messages = {"invalid": "Write it like 2026-03-31 or 2026-03-31T09:30:00Z."}

    def to_internal_value(self, value: Any) -> Any:
        try:
            limits.check_date(moment := super().to_internal_value(value))
        except OverflowError:
            self.fail("overflow")
        return moment

    def to_representation(self, value: Any) -> Any:
        try:
            return super().to_representation(value)
        except serializers.ValidationError:  # In the site's time zone it is beyond the calendar.
            return value.isoformat()


@extend_schema_field(OpenApiTypes.OBJECT)
class Metadata(serializers.Field[Any, Any, Any, Any]):
    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation({} if data is None else data)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return limits.clean_metadata(data)

    def to_representation(self, value: Any) -> Any:
        return value


class UnlessEmpty(Label):
    def get_attribute(self, instance: Any) -> str:
        if text := str(super().get_attribute(instance)).strip():
            return text
        raise SkipField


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

    def update(self, instance: Feedback, validated_data: dict[str, Any]) -> Feedback:
        edited = copy(instance)
        vars(edited).update(validated_data)
        if edited.clashes():
            message = "Another record has this source and external_id."
            raise serializers.ValidationError({"external_id": [message]})
        ingest.change(instance.workspace, [(instance, validated_data)], ingest.Door.API)
        return instance


class EndOfDay(Moment):
    def to_internal_value(self, value: Any) -> Any:
        moment = super().to_internal_value(value)
        if len(value) <= len("2026-03-31") and (day := parse_date(value)):
            return self.enforce_timezone(datetime.combine(day, time.max))
        return moment


class FiltersSerializer(serializers.Serializer[Any]):
    source = Label(allow_null=False)  # type: ignore[assignment]
    category = Label(allow_null=False)
    language = Label(allow_null=False)
    rating_min = rating_field()
    rating_max = rating_field()
    since = Moment(required=False)
    until = EndOfDay(required=False, help_text="A date alone includes the whole of that day.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            name: serializers.RegexField(
                group.pattern_of_list, required=False, help_text=group.help
            )
            for name, group in GROUPINGS.items()
        }

    @classmethod
    def from_query(cls, query: QueryDict) -> Self:
        """An empty parameter, as a form sends for a field that was left alone, is no parameter."""
        data = query.dict()
        for name in [name for name in data if name in GROUPINGS and GROUPINGS[name].adds_up]:
            data[name] = ",".join(dict.fromkeys(filter(None, query.getlist(name))))
        return cls(data={name: value for name, value in data.items() if value != ""})

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for low, high in [("rating_min", "rating_max"), ("since", "until")]:
            if low in attrs and high in attrs and attrs[low] > attrs[high]:
                raise serializers.ValidationError({high: ["The range ends before it starts."]})
        attrs["groups"] = {name: attrs[name] for name in GROUPINGS if name in attrs}
        attrs["metadata"] = {
            limits.without_nul(name.removeprefix(METADATA)): limits.without_nul(value)
            for name, value in self.initial_data.items()
            if name.startswith(METADATA)
        }
        if len(attrs["metadata"]) > MOST_METADATA_FILTERS:
            message = f"Use at most {MOST_METADATA_FILTERS} of these filters."
            raise serializers.ValidationError({"metadata": [message]})
        return attrs

    def filters(self) -> Filters:
        self.is_valid(raise_exception=True)
        values = self.validated_data
        names = [field.name for field in fields(Filters)]
        return Filters(**{name: values[name] for name in names if values.get(name, "") != ""})
