"""A search's parameters and its answer, the same for the page, the API and the command line."""

from typing import Any

from rest_framework import serializers

from feedback.attachments import texts
from feedback.serializer_fields import Label, Number, Text
from feedback.serializers import FiltersSerializer, RecordSerializer
from search.query.options import Answer, Confidence, Match, Mode, Options, Result
from search.query.thresholds import STRICTNESS
from search.statements.filters import ANY, AUTO
from search.statements.tone import TONES
from search.web.exports import FORMATS

QUERY_LENGTH = 2_000
MAX_RESULTS = 1_000
MAX_OFFSET = 10_000
TONE_NAMES = [tone.value for tone in TONES]


class MatchingSerializer(FiltersSerializer):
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
    collapse = serializers.BooleanField(default=False, help_text="Fold near-duplicates into one.")
    confidence = serializers.ChoiceField(
        [each.value for each in Confidence],
        required=False,
        help_text="Only the clear matches, or only the likely.",
    )
    as_typed = serializers.BooleanField(
        default=False, help_text="Correct no spelling, and read no question or operator."
    )

    def options(self) -> Options:
        """Validate the parameters, and return them as `Options`."""
        filters, values = self.filters(), self.validated_data
        tone = filters.groups.get("tone", AUTO)
        if tone in (AUTO, ANY):
            filters = filters.without("tone")
        return Options(
            mode=Mode(values["mode"]),
            top_k=values.get("top_k", 0),
            offset=values.get("offset", 0),
            min_similarity=values.get("min_similarity"),
            strictness=values["strictness"],
            collapse=values["collapse"],
            filters=filters,
            reads_tone=tone == AUTO,
            confidence=Confidence(values["confidence"]) if "confidence" in values else None,
            as_typed=values["as_typed"],
        )


class OptionsSerializer(MatchingSerializer):
    top_k = serializers.IntegerField(default=10, min_value=1, max_value=MAX_RESULTS)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=MAX_OFFSET)


class ExportSerializer(MatchingSerializer):
    q = Label(QUERY_LENGTH, default="", help_text="Export this search's matches, not every record.")
    format = serializers.ChoiceField(
        list(FORMATS), default="csv", help_text="csv, jsonl, xlsx, or npz for vectors."
    )


class QuerySerializer(OptionsSerializer):
    q = Text(max_length=QUERY_LENGTH)


class ResultSerializer(RecordSerializer):
    similarity = serializers.FloatField(allow_null=True, help_text="The cosine with the query.")
    match = serializers.ChoiceField([match.value for match in Match])
    confidence = serializers.ChoiceField([each.value for each in Confidence])
    passage = serializers.CharField(help_text="The statement that has this similarity.")
    tone = serializers.ChoiceField(TONE_NAMES, allow_null=True, help_text="That of the passage.")
    attachment = serializers.IntegerField(allow_null=True, help_text="If the passage is from one.")
    second = serializers.FloatField(allow_null=True, help_text="Where it is in a recording.")
    duplicates = serializers.IntegerField(help_text="With `collapse`, how many it stands for.")

    def to_representation(self, instance: Result) -> dict[str, Any]:
        start, end = instance.span
        source = texts.locate(instance.record, start) if instance.record.attached_text else None
        found = {
            "similarity": instance.similarity,
            "duplicates": instance.duplicates,
            "match": instance.match.value,
            "confidence": instance.confidence.value,
            "tone": instance.tone and instance.tone.value,
            "passage": instance.record.full_text[start:end],
            "attachment": source[0].pk if source else None,
            "second": source[1] if source and not source[0].is_image else None,
        }
        return super().to_representation(vars(instance.record) | found)


class AnswerSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    min_similarity = serializers.FloatField(allow_null=True, help_text="The threshold in force.")
    pending = serializers.IntegerField(help_text="Records that are not searchable yet.")
    count = serializers.IntegerField(help_text="All matches, not only those in `results`.")
    clear_count = serializers.IntegerField(help_text="The matches that are more than likely.")
    count_is_estimate = serializers.BooleanField(help_text="Records, or their tones, are pending.")
    awaits_splitting = serializers.BooleanField(help_text="Earlier records have no tones yet.")
    tone = serializers.SerializerMethodField(help_text="The tone that was applied, or `any`.")
    tones = serializers.DictField(
        child=serializers.IntegerField(), help_text="The count that each `tone` would give."
    )
    subject = serializers.CharField(source="query.subject", help_text="What was searched for.")
    corrections = serializers.DictField(
        source="query.corrections", child=serializers.CharField(), help_text="Of spelling."
    )
    left_out = serializers.ListField(source="query.left_out", child=serializers.CharField())
    results = ResultSerializer(many=True)
    notice = serializers.CharField(help_text="Why it was not by meaning, or was cut short.")

    def get_tone(self, answer: Answer) -> str:
        return answer.tone.value if answer.tone else ANY


class ToneCorrectionSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(min_value=0, help_text="Where the statement starts.")
    tone = serializers.ChoiceField(TONE_NAMES, allow_null=True, help_text="null takes it back.")


class StatusSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField()
    embedded = serializers.IntegerField()
    pending = serializers.IntegerField()
    failed = serializers.IntegerField()
    model = serializers.CharField()


class FailureSerializer(serializers.Serializer[Any]):
    record = RecordSerializer(source="feedback")
    error = serializers.CharField()
