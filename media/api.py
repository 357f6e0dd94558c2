from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.api import json_body
from media import picture_models
from media import serializers as s
from media.models import PictureModel
from media.picture_search import PictureQuerySerializer
from workspaces.api import RoleAllows, workspace_of
from workspaces.models import Role
from workspaces.viewsets import AdminViewSet


class AnyKey(RoleAllows):
    to_change = Role.VIEWER


class PictureSearchView(APIView):
    permission_classes = [AnyKey]
    parser_classes = [parsers.MultiPartParser]

    @extend_schema(parameters=[PictureQuerySerializer], responses=s.PictureAnswerSerializer)
    def get(self, request: Request) -> Response:
        """Pictures that are `like` an attachment, or that fit the words in `q`."""
        query = PictureQuerySerializer.from_query(request.query_params)
        return Response(s.PictureAnswerSerializer(query.answer(workspace_of(request))).data)

    @extend_schema(request=PictureQuerySerializer, responses=s.PictureAnswerSerializer)
    def post(self, request: Request) -> Response:
        """Pictures that are like an uploaded one. It changes nothing."""
        query = PictureQuerySerializer(
            data=request.query_params.dict() | request.POST.dict() | request.FILES.dict()
        )
        return Response(s.PictureAnswerSerializer(query.answer(workspace_of(request))).data)


class PictureModelViewSet(mixins.DestroyModelMixin, AdminViewSet):
    """The models for pictures. One is active, and the others are kept up to date."""

    queryset = PictureModel.objects.all()
    serializer_class = s.PictureModelSerializer

    def create(self, request: Request) -> Response:
        model = s.PictureModelSerializer(data=json_body(request)).add(workspace_of(request))
        return Response(s.PictureModelSerializer(model).data, 201)

    @extend_schema(request=s.PictureThresholdsSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        s.PictureThresholdsSerializer(data=json_body(request)).apply(self.get_object())
        return self.retrieve(request)

    def perform_destroy(self, instance: PictureModel) -> None:
        picture_models.remove(instance)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, **_: Any) -> Response:
        picture_models.activate(self.get_object())
        return self.retrieve(request)
