"""A search's parameters and its answer, the same for the page, the API and the command line."""

from dataclasses import fields
from datetime import datetime, time
from typing import Any

from django.http import QueryDict
from django.utils.dateparse import parse_date
from rest_framework import serializers

from feedback.filters import Filters
from feedback.serializers import Label, Moment, Number, RecordSerializer, Text, rating_field
from search.query import Match, Mode, Options, Result
from search.thresholds import STRICTNESS

QUERY_LENGTH = 2_000
MOST_RESULTS = 1_000
DEEPEST = 10_000
METADATA = "metadata."
MOST_METADATA_FILTERS = 20


class EndOfDay(Moment):
    def to_internal_value(self, value: Any) -> Any:
        moment = super().to_internal_value(value)
        if len(value) <= len("2026-03-31") and (day := parse_date(value)):
            return self.enforce_timezone(datetime.combine(day, time.max))
        return moment


class OptionsSerializer(serializers.Serializer[Any]):
    top_k = serializers.IntegerField(default=10, min_value=1, max_value=MOST_RESULTS)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=DEEPEST)
    min_similarity = Number(
        required=False,
        min_value=-1,
        max_value=1,
        help_text="Replaces the automatic threshold and binds every result.",
    )
    strictness = serializers.ChoiceField(
        list(STRICTNESS), default="balanced", help_text="Moves the automatic threshold."
    )
    mode = serializers.ChoiceField([mode.value for mode in Mode], default=Mode.HYBRID.value)
    source = Label(allow_null=False)  # type: ignore[assignment]
    category = Label(allow_null=False)
    language = Label(allow_null=False)
    rating_min = rating_field()
    rating_max = rating_field()
    since = Moment(required=False)
    until = EndOfDay(required=False, help_text="A date alone includes the whole of that day.")

    @classmethod
    def from_query(cls, query: QueryDict) -> "OptionsSerializer":
        """An empty parameter, as a form sends for a field that was left alone, is no parameter."""
        return cls(data={name: value for name, value in query.items() if value != ""})

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for low, high in [("rating_min", "rating_max"), ("since", "until")]:
            if low in attrs and high in attrs and attrs[low] > attrs[high]:
                raise serializers.ValidationError({high: ["The range ends before it starts."]})
        attrs["metadata"] = {
            name.removeprefix(METADATA): value.replace("\0", "")
            for name, value in self.initial_data.items()
            if name.startswith(METADATA)
        }
        if len(attrs["metadata"]) > MOST_METADATA_FILTERS:
            message = f"Use at most {MOST_METADATA_FILTERS} of these filters."
            raise serializers.ValidationError({"metadata": [message]})
        return attrs

    def options(self) -> Options:
        self.is_valid(raise_exception=True)
        values = self.validated_data
        chosen = {f.name: values[f.name] for f in fields(Filters) if values.get(f.name, "") != ""}
        return Options(
            mode=Mode(values["mode"]),
            top_k=values["top_k"],
            offset=values["offset"],
            min_similarity=values.get("min_similarity"),
            strictness=values["strictness"],
            filters=Filters(**chosen),
        )


class QuerySerializer(OptionsSerializer):
    q = Text(max_length=QUERY_LENGTH)


class ResultSerializer(RecordSerializer):
    similarity = serializers.FloatField(allow_null=True, help_text="The cosine with the query.")
    match = serializers.ChoiceField([match.value for match in Match])
    passage = serializers.CharField(help_text="The part of `text` that has this similarity.")

    def to_representation(self, instance: Result) -> dict[str, Any]:
        start, end = instance.span
        found = {
            "similarity": instance.similarity,
            "match": instance.match.value,
            "passage": instance.record.text[start:end],
        }
        return super().to_representation(vars(instance.record) | found)


class AnswerSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    min_similarity = serializers.FloatField(allow_null=True, help_text="The threshold in force.")
    pending = serializers.IntegerField(help_text="Records that are not searchable yet.")
    count = serializers.IntegerField(help_text="All matches, not only those in `results`.")
    results = ResultSerializer(many=True)
    notice = serializers.CharField(help_text="Why the search was not by meaning, if it was not.")


class StatusSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField()
    embedded = serializers.IntegerField()
    pending = serializers.IntegerField()
    failed = serializers.IntegerField()
    model = serializers.CharField()


class FailureSerializer(serializers.Serializer[Any]):
    record = RecordSerializer(source="feedback")
    error = serializers.CharField()
