"""Serializer fields for records and their filters."""

import math
from datetime import datetime, time
from typing import Any

from django.utils.dateparse import parse_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.fields import SkipField

from feedback import limits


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
        if isinstance(data, bool) or math.isnan(number):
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


class EndOfDay(Moment):
    def to_internal_value(self, value: Any) -> Any:
        moment = super().to_internal_value(value)
        if len(value) <= len("2026-03-31") and (day := parse_date(value)):
            return self.enforce_timezone(datetime.combine(day, time.max))
        return moment
