"""Every GET here takes search's filters."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import Conflict, Pages, json_body, listing
from feedback.models import record_size
from feedback.serializers import RecordSerializer
from insights import groups, map_data, runs, suggester
from insights import serializers as s
from insights.alerts.serializers import ChannelSerializer
from insights.models import Alert, Channel, Issue, Run, Suggestion, Theme, Topic
from insights.themes import tree
from insights.themes.serializers import EditSerializer
from insights.topics import learner
from insights.topics.serializers import NewTopicSerializer, TopicChangeSerializer, TopicSerializer
from insights.trends import differences, series
from insights.trends.subjects import Subject, Survey
from jobs.api import JobViewSet
from search.encoders.spec import ModelError
from search.query.selection import Selection
from search.registry import deployments
from search.statements import corrections
from search.web.serializers import ToneCorrectionSerializer
from workspaces.api import AdminsOnly, workspace_of
from workspaces.viewsets import WorkspaceViewSet

QUESTIONS = 10


def _selection(request: Request) -> Selection:
    return s.SelectionSerializer.from_query(request.query_params).selection(workspace_of(request))


def _unpaged(results: Any) -> Response:
    return Response({"results": results, "next": None})


class RunViewSet(JobViewSet):
    """Work in the background. It also starts by itself when enough has changed."""

    queryset = Run.objects.all()
    serializer_class = s.RunSerializer
    kind: Run.Kind

    def get_queryset(self) -> QuerySet[Run]:
        return super().get_queryset().filter(kind=self.kind)

    @extend_schema(request=None, responses={202: s.RunSerializer})
    def create(self, request: Request) -> Response:
        return self.accepted(runs.request(workspace_of(request), self.kind))


class ThemeRunViewSet(RunViewSet):
    kind = Run.Kind.THEMES


class SuggestionRunViewSet(RunViewSet):
    kind = Run.Kind.CATEGORIES


class TrendRunViewSet(RunViewSet):
    kind = Run.Kind.TRENDS


class GroupViewSet(WorkspaceViewSet):
    group: str

    @extend_schema(parameters=[s.SelectionSerializer], responses=RecordSerializer(many=True))
    @action(detail=True)
    def feedback(self, request: Request, **_: Any) -> Response:
        """Its records."""
        records = _selection(request).within(self.group, self.get_object().pk).records()
        return self.get_paginated_response(
            RecordSerializer(self.paginate_queryset(records), many=True).data
        )


class ThemeViewSet(GroupViewSet):
    """A record is in at most one fine theme, and that in one broad theme."""

    queryset = Theme.objects.all()
    serializer_class = s.ThemeSerializer
    group = "theme"

    @extend_schema(parameters=[s.ThemesQuerySerializer])
    def list(self, request: Request) -> Response:
        query = s.ThemesQuerySerializer.from_query(request.query_params)
        survey, given = Survey(query.selection(workspace_of(request))), query.validated_data
        return _unpaged(_themes(survey, survey.themes(given["level"] == "broad", given["hidden"])))

    @extend_schema(parameters=[s.SelectionSerializer])
    def retrieve(self, request: Request, **_: Any) -> Response:
        theme, survey = self.get_object(), Survey(_selection(request))
        return Response(_themes(survey, [survey.theme(theme)])[0])

    @extend_schema(request=EditSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Rename, hide or merge it."""
        EditSerializer(data=json_body(request)).apply(self.get_object())
        return self.retrieve(request)


def _themes(survey: Survey, subjects: list[Subject]) -> Any:
    return s.ThemeSerializer(
        subjects, many=True, context={"quotes": survey.quotes(subjects, 3)}
    ).data


@extend_schema_view(
    list=extend_schema(parameters=[s.SelectionSerializer]),
    retrieve=extend_schema(parameters=[s.SelectionSerializer]),
)
class TopicViewSet(
    mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, GroupViewSet
):
    """Saved searches that learn from marks, and tag the feedback that matches."""

    queryset = Topic.objects.all()
    serializer_class = TopicSerializer
    group = "topic"

    def get_serializer_context(self) -> dict[str, Any]:
        is_narrowed = self.request and self.request.query_params
        return {"records": _selection(self.request).records() if is_narrowed else None}

    @extend_schema(request=NewTopicSerializer, responses={201: TopicSerializer})
    def create(self, request: Request) -> Response:
        topic = NewTopicSerializer(data=json_body(request)).start(workspace_of(request))
        return Response(TopicSerializer(topic).data, 201)

    @extend_schema(request=TopicChangeSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        TopicChangeSerializer(data=json_body(request)).apply(self.get_object())
        return self.retrieve(request)

    @extend_schema(responses=listing(RecordSerializer))
    @action(detail=True)
    def questions(self, request: Request, **_: Any) -> Response:
        """The records that it is least sure of. Mark the first, and ask again."""
        topic, deployment = self.get_object(), deployments.active(workspace_of(request))
        try:
            records = learner.questions(topic, deployment, QUESTIONS) if deployment else []
        except ModelError as error:
            raise Conflict(str(error)) from None
        return _unpaged(RecordSerializer(records, many=True).data)

    @extend_schema(request=s.TopicMarkSerializer)
    @action(detail=True, methods=["post"])
    def marks(self, request: Request, **_: Any) -> Response:
        topic, given = self.get_object(), s.TopicMarkSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        record = get_object_or_404(topic.workspace.feedback, pk=given.validated_data["feedback"])
        learner.mark(topic, record, given.validated_data["match"])
        return self.retrieve(request)


@extend_schema_view(list=extend_schema(parameters=[s.SelectionSerializer]))
class IssueViewSet(mixins.ListModelMixin, GroupViewSet):
    """Groups of recent feedback that is unlike anything before it."""

    queryset = Issue.objects.all()
    serializer_class = s.IssueSerializer
    group = "issue"

    def get_queryset(self) -> QuerySet[Issue]:
        if self.action != "list":
            return super().get_queryset()
        return groups.issues_among(workspace_of(self.request), _selection(self.request).records())


@extend_schema_view(list=extend_schema(parameters=[s.SelectionSerializer]))
class AlertViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, GroupViewSet):
    queryset = Alert.objects.all()
    serializer_class = s.AlertSerializer
    group = "alert"

    def get_queryset(self) -> QuerySet[Alert]:
        if self.action != "list":
            return super().get_queryset()
        return groups.alerts_among(_selection(self.request))

    def partial_update(self, request: Request, **_: Any) -> Response:
        """Dismiss it, or open it again."""
        given = s.AlertSerializer(alert := self.get_object(), data=json_body(request))
        given.is_valid(raise_exception=True)
        Alert.objects.filter(pk=alert.pk).update(**given.validated_data)
        return self.retrieve(request)


class ChannelViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, WorkspaceViewSet):
    """Where alerts are sent. Only an admin's key can see or change these."""

    queryset = Channel.objects.all()
    serializer_class = ChannelSerializer
    permission_classes = [AdminsOnly]

    def create(self, request: Request) -> Response:
        channel = ChannelSerializer(data=json_body(request)).add(workspace_of(request), request)
        return Response(ChannelSerializer(channel).data, 201)


class ByRecord(Pages):
    ordering = "-pk"


@extend_schema_view(list=extend_schema(parameters=[s.SuggestionsQuerySerializer]))
class SuggestionViewSet(mixins.ListModelMixin, WorkspaceViewSet):
    """Categories for records that have none. Below `min_confidence` there is no suggestion."""

    queryset = Suggestion.objects.all()
    serializer_class = s.SuggestionSerializer
    pagination_class = ByRecord
    row_size = record_size("feedback__")

    def get_queryset(self) -> QuerySet[Suggestion]:
        query = s.SuggestionsQuerySerializer.from_query(self.request.query_params)
        return query.suggestions(workspace_of(self.request)).select_related("feedback")

    @extend_schema(request=s.ChoiceOfRecordsSerializer, responses=s.ChangedSerializer)
    @action(detail=False, methods=["post"])
    def accept(self, request: Request) -> Response:
        """Give these records their suggested category, unless they have one by now."""
        return Response({"changed": suggester.accept(workspace_of(request), self._chosen())})

    @extend_schema(request=s.ChoiceOfRecordsSerializer, responses=s.ChangedSerializer)
    @action(detail=False, methods=["post"])
    def decline(self, request: Request) -> Response:
        return Response({"changed": self._chosen().update(is_declined=True)})

    def _chosen(self) -> QuerySet[Suggestion]:
        given = s.ChoiceOfRecordsSerializer(data=json_body(self.request))
        given.is_valid(raise_exception=True)
        records = workspace_of(self.request).feedback.filter(pk__in=given.validated_data["ids"])
        return suggester.open_among(records)


STATEMENTS = listing(s.StatementSerializer)


class StatementsView(APIView):
    @extend_schema(responses=STATEMENTS)
    def get(self, request: Request, id: int) -> Response:
        """What the record says, statement by statement."""
        record = get_object_or_404(workspace_of(request).feedback, pk=id)
        theme = tree.theme_of(record)
        found = [
            each._asdict() | {"theme": theme and theme.pk} for each in corrections.listed(record)
        ]
        return _unpaged(s.StatementSerializer(found, many=True).data)

    @extend_schema(request=ToneCorrectionSerializer, responses=STATEMENTS)
    def patch(self, request: Request, id: int) -> Response:
        """Correct a statement's tone. Similar statements are then read again."""
        record = get_object_or_404(workspace_of(request).feedback, pk=id)
        ToneCorrectionSerializer(data=json_body(request)).apply(record)
        return self.get(request, id)


class TrendView(APIView):
    @extend_schema(parameters=[s.TrendQuerySerializer], responses=s.SeriesSerializer)
    def get(self, request: Request) -> Response:
        """Volume and share over time, for any search, theme or topic."""
        query = s.TrendQuerySerializer.from_query(request.query_params)
        found = series.of(
            query.selection(workspace_of(request)), query.validated_data.get("interval", "")
        )
        return Response(s.SeriesSerializer(found).data)


class ComparisonView(APIView):
    @extend_schema(parameters=[s.SelectionSerializer], responses=s.DifferencesSerializer)
    def get(self, request: Request) -> Response:
        """Two periods or segments, by theme and topic. Put `a.` or `b.` before a side's filters."""
        sides = (
            s.side(request.query_params, name).selection(workspace_of(request)) for name in "ab"
        )
        return Response(s.DifferencesSerializer(differences.compare(*sides)).data)


class MapView(APIView):
    @extend_schema(parameters=[s.SelectionSerializer], responses=s.MapSerializer)
    def get(self, request: Request) -> Response:
        """A place for each record, from 0 to 65,535. `day` counts from 1970."""
        return Response(map_data.points(_selection(request)))
