"""The API for suggested categories, a record's statements and the map."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import Pages, json_body, listing, validated
from core.database import writing
from feedback.models import record_size
from insights import map_data, suggester
from insights.models import Run, Suggestion
from insights.serializers import (
    ChangedSerializer,
    ChoiceOfRecordsSerializer,
    MapSerializer,
    SelectionSerializer,
    StatementSerializer,
    SuggestionSerializer,
    SuggestionsQuerySerializer,
)
from insights.themes import membership, shaping
from insights.themes.serializers import StatementChangeSerializer
from insights.themes.tree import Tree
from insights.viewsets import RunViewSet, requested_selection, unpaged
from search.statements import corrections
from search.web import tone_corrections
from workspaces.api import workspace_of
from workspaces.viewsets import WorkspaceViewSet


class SuggestionRunViewSet(RunViewSet):
    kind = Run.Kind.CATEGORIES


class ByRecord(Pages):
    ordering = "-pk"


@extend_schema_view(list=extend_schema(parameters=[SuggestionsQuerySerializer]))
class SuggestionViewSet(mixins.ListModelMixin, WorkspaceViewSet):
    """Categories for records that have none. Below `min_confidence` there is no suggestion."""

    queryset = Suggestion.objects.all()
    serializer_class = SuggestionSerializer
    pagination_class = ByRecord
    row_size = record_size("feedback__")

    def get_queryset(self) -> QuerySet[Suggestion]:
        query = SuggestionsQuerySerializer.from_query(self.request.query_params)
        selection = query.selection(workspace_of(self.request))
        given = query.validated_data
        offered = suggester.offered(selection, given["min_confidence"], given.get("suggested", ""))
        return (super().get_queryset() & offered).select_related("feedback")

    @extend_schema(request=ChoiceOfRecordsSerializer, responses=ChangedSerializer)
    @action(detail=False, methods=["post"])
    def accept(self, request: Request) -> Response:
        """Give these records their suggested category, unless they have one by now."""
        return Response({"changed": suggester.accept(workspace_of(request), self._chosen())})

    @extend_schema(request=ChoiceOfRecordsSerializer, responses=ChangedSerializer)
    @action(detail=False, methods=["post"])
    def decline(self, request: Request) -> Response:
        return Response({"changed": suggester.decline(self._chosen())})

    def _chosen(self) -> QuerySet[Suggestion]:
        given = ChoiceOfRecordsSerializer(data=json_body(self.request))
        given.is_valid(raise_exception=True)
        records = workspace_of(self.request).feedback.filter(pk__in=given.validated_data["ids"])
        return suggester.open_suggestions(records)


STATEMENTS = listing(StatementSerializer)


class StatementsView(APIView):
    @extend_schema(responses=STATEMENTS)
    def get(self, request: Request, id: int) -> Response:
        """List what the record says, statement by statement."""
        record = get_object_or_404(workspace_of(request).feedback, pk=id)
        themes = membership.themes_by_start(Tree(record.workspace_id), record.pk)
        found = [
            each._asdict() | {"theme": getattr(themes.get(each.start), "pk", None)}
            for each in corrections.statement_tones(record)
        ]
        return unpaged(StatementSerializer(found, many=True).data)

    @extend_schema(request=StatementChangeSerializer, responses=STATEMENTS)
    def patch(self, request: Request, id: int) -> Response:
        """Correct a statement's tone, or move it to a theme. Similar ones may then follow."""
        record = get_object_or_404(workspace_of(request).feedback, pk=id)
        given = validated(StatementChangeSerializer(data=json_body(request)))
        with writing(record.workspace_id):
            if "tone" in given:
                tone_corrections.save(record, given["start"], given["tone"])
            if "theme" in given:
                shaping.move(record, given["start"], given["theme"])
        return self.get(request, id)


class MapView(APIView):
    @extend_schema(parameters=[SelectionSerializer], responses=MapSerializer)
    def get(self, request: Request) -> Response:
        """List each record's place on the map, from 0 to 65,535. `day` counts from 1970."""
        return Response(map_data.points(requested_selection(request)))
