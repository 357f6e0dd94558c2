"""The API for followed topics."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from core.api import Conflict, json_body, listing, validated
from insights.models import Topic
from insights.serializers import SelectionSerializer
from insights.topics import checks, edits, learner
from insights.topics.serializers import (
    AnswerSerializer,
    CheckSerializer,
    NewCheckSerializer,
    NewTopicSerializer,
    QuestionSerializer,
    TopicChangeSerializer,
    TopicMarkSerializer,
    TopicSerializer,
)
from insights.viewsets import GroupViewSet, requested_selection, unpaged
from search.encoders.spec import ModelError
from search.registry import deployments
from workspaces.api import workspace_of

QUESTIONS = 10


@extend_schema_view(
    list=extend_schema(parameters=[SelectionSerializer]),
    retrieve=extend_schema(parameters=[SelectionSerializer]),
)
class TopicViewSet(
    mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, GroupViewSet
):
    """Searches and themes that are followed. They learn from marks, and tag what matches."""

    queryset = Topic.objects.select_related("owner", "workspace")
    serializer_class = TopicSerializer
    group = "topic"

    def get_serializer_context(self) -> dict[str, Any]:
        if not self.request or not self.request.query_params:
            return {}
        selection = requested_selection(self.request)
        return {} if selection.is_everything else {"records": selection.facts}

    def perform_destroy(self, instance: Topic) -> None:
        edits.unfollow(instance)

    def handle_exception(self, exc: Exception) -> Response:
        return super().handle_exception(Conflict(str(exc)) if isinstance(exc, ModelError) else exc)

    @extend_schema(
        request=NewTopicSerializer, responses={201: TopicSerializer, 200: TopicSerializer}
    )
    def create(self, request: Request) -> Response:
        """Follow a search, or a theme. One that is followed already gives 200."""
        workspace = workspace_of(request)
        given = self._given(NewTopicSerializer)
        try:
            if "theme" in given:
                topic, is_new = edits.follow_theme(**given)
            else:
                topic, is_new = edits.create_topic(workspace, **given), True
        except edits.TooManyTopics as reason:
            raise ValidationError({"theme" if "theme" in given else "q": [str(reason)]}) from None
        return Response(TopicSerializer(topic).data, 201 if is_new else 200)

    @extend_schema(request=TopicChangeSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        edits.edit_topic(self.get_object(), self._given(TopicChangeSerializer))
        return self.retrieve(request)

    @extend_schema(responses=listing(QuestionSerializer))
    @action(detail=True)
    def questions(self, request: Request, **_: Any) -> Response:
        """List the records that it is least sure of. Mark the first, and ask again."""
        topic, deployment = self.get_object(), deployments.active(workspace_of(request))
        asked = learner.questions(topic, deployment, QUESTIONS) if deployment else []
        return unpaged(QuestionSerializer(asked, many=True).data)

    @extend_schema(request=TopicMarkSerializer)
    @action(detail=True, methods=["post"])
    def marks(self, request: Request, **_: Any) -> Response:
        topic, given = self.get_object(), self._given(TopicMarkSerializer)
        record = get_object_or_404(topic.workspace.feedback, pk=given["feedback"])
        learner.mark(topic, record, given["match"], given["start"])
        return self.retrieve(request)

    @extend_schema(responses=CheckSerializer)
    @action(detail=True)
    def check(self, request: Request, **_: Any) -> Response:
        """Show the check of its count, with the next question."""
        return self._check()

    @extend_schema(request=NewCheckSerializer, responses=CheckSerializer)
    @check.mapping.post
    def start_check(self, request: Request, **_: Any) -> Response:
        """Begin to check its count, or go on."""
        checks.start(self.get_object(), **self._given(NewCheckSerializer))
        return self._check()

    @extend_schema(request=AnswerSerializer, responses=CheckSerializer)
    @action(detail=True, methods=["post"], url_path="check/answers")
    def answers(self, request: Request, **_: Any) -> Response:
        """Answer the check's question, and get the next."""
        topic, given = self.get_object(), self._given(AnswerSerializer)
        record = get_object_or_404(topic.workspace.feedback, pk=given["feedback"])
        checks.answer(topic, record, given["match"])
        return self._check()

    def _check(self) -> Response:
        return Response(CheckSerializer(checks.Check(self.get_object())).data)

    def _given(self, serializer: type[Serializer[Any]]) -> dict[str, Any]:
        context = {"workspace": workspace_of(self.request)}
        return validated(serializer(data=json_body(self.request), context=context))
