"""The API for tracked topics."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from core.api import Conflict, json_body, listing
from feedback.serializers import RecordSerializer
from insights.models import Topic
from insights.serializers import (
    SelectionSerializer,
)
from insights.topics import edits, learner
from insights.topics.serializers import (
    NewTopicSerializer,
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
    """Saved searches that learn from marks, and tag the feedback that matches."""

    queryset = Topic.objects.all()
    serializer_class = TopicSerializer
    group = "topic"

    def get_serializer_context(self) -> dict[str, Any]:
        is_narrowed = self.request and self.request.query_params
        return {"records": requested_selection(self.request).records() if is_narrowed else None}

    @extend_schema(request=NewTopicSerializer, responses={201: TopicSerializer})
    def create(self, request: Request) -> Response:
        given = NewTopicSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        try:
            topic = edits.create_topic(workspace_of(request), **given.validated_data)
        except edits.TooManyTopics as reason:
            raise ValidationError({"q": [str(reason)]}) from None
        return Response(TopicSerializer(topic).data, 201)

    @extend_schema(request=TopicChangeSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        topic = self.get_object()
        given = TopicChangeSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        edits.edit_topic(topic, given.validated_data)
        return self.retrieve(request)

    @extend_schema(responses=listing(RecordSerializer))
    @action(detail=True)
    def questions(self, request: Request, **_: Any) -> Response:
        """List the records that it is least sure of. Mark the first, and ask again."""
        topic, deployment = self.get_object(), deployments.active(workspace_of(request))
        try:
            records = learner.questions(topic, deployment, QUESTIONS) if deployment else []
        except ModelError as error:
            raise Conflict(str(error)) from None
        return unpaged(RecordSerializer(records, many=True).data)

    @extend_schema(request=TopicMarkSerializer)
    @action(detail=True, methods=["post"])
    def marks(self, request: Request, **_: Any) -> Response:
        topic, given = self.get_object(), TopicMarkSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        record = get_object_or_404(topic.workspace.feedback, pk=given.validated_data["feedback"])
        learner.mark(topic, record, given.validated_data["match"])
        return self.retrieve(request)
