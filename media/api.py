"""The API for picture search and its models."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import json_body
from media import picture_models, picture_search
from media.models import PictureModel
from media.serializers import (
    PictureAnswerSerializer,
    PictureModelSerializer,
    PictureQuerySerializer,
    PictureThresholdsSerializer,
)
from search.encoders.spec import ModelError
from workspaces.api import RoleAllows, workspace_of
from workspaces.models import Role
from workspaces.viewsets import AdminViewSet


class AnyKey(RoleAllows):
    to_change = Role.VIEWER


class PictureSearchView(APIView):
    permission_classes = [AnyKey]
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(parameters=[PictureQuerySerializer], responses=PictureAnswerSerializer)
    def get(self, request: Request) -> Response:
        """Find pictures that are `like` an attachment, or that fit the words in `q`."""
        query = PictureQuerySerializer.from_query(request.query_params)
        return self._search(request, query)

    @extend_schema(request=PictureQuerySerializer, responses=PictureAnswerSerializer)
    def post(self, request: Request) -> Response:
        """Find pictures that are like an uploaded one. It changes nothing."""
        query = PictureQuerySerializer(
            data=request.query_params.dict() | request.POST.dict() | request.FILES.dict()
        )
        return self._search(request, query)

    def _search(self, request: Request, given: PictureQuerySerializer) -> Response:
        try:
            answer = picture_search.search(workspace_of(request), given.query())
        except picture_search.BadQuery as problem:
            raise ValidationError({"file": [str(problem)]}) from None
        return Response(PictureAnswerSerializer(answer).data)


class PictureModelViewSet(mixins.DestroyModelMixin, AdminViewSet):
    """The models for pictures. One is active, and the others are kept up to date."""

    queryset = PictureModel.objects.all()
    serializer_class = PictureModelSerializer

    def create(self, request: Request) -> Response:
        given = PictureModelSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        name = given.validated_data["version"]["name"]
        try:
            model = picture_models.add(workspace_of(request), name)
        except ModelError as error:
            raise ValidationError({"model": [str(error)]}) from None
        return Response(PictureModelSerializer(model).data, 201)

    @extend_schema(request=PictureThresholdsSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        model = self.get_object()
        given = PictureThresholdsSerializer(data=json_body(request))
        given.is_valid(raise_exception=True)
        picture_models.set_thresholds(model, given.validated_data)
        return self.retrieve(request)

    def perform_destroy(self, instance: PictureModel) -> None:
        picture_models.remove(instance)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, **_: Any) -> Response:
        picture_models.activate(self.get_object())
        return self.retrieve(request)
