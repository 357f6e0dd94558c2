"""The API for themes."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from core.api import json_body, validated
from insights.models import Run, Theme
from insights.serializers import (
    SelectionSerializer,
)
from insights.themes import edits, shaping
from insights.themes.serializers import (
    EditSerializer,
    NewThemeSerializer,
    ThemeSerializer,
    ThemesQuerySerializer,
)
from insights.trends.subjects import Breakdown, GroupStats
from insights.viewsets import GroupViewSet, RunViewSet, requested_selection, unpaged
from workspaces.api import workspace_of


class ThemeRunViewSet(RunViewSet):
    kind = Run.Kind.THEMES


class ThemeViewSet(GroupViewSet):
    """A statement is in at most one fine theme, so a record can be in several."""

    queryset = Theme.objects.all()
    serializer_class = ThemeSerializer
    group = "theme"

    @extend_schema(parameters=[ThemesQuerySerializer])
    def list(self, request: Request) -> Response:
        query = ThemesQuerySerializer.from_query(request.query_params)
        breakdown, given = Breakdown(query.selection(workspace_of(request))), query.validated_data
        return unpaged(
            _themes(breakdown, breakdown.themes(given["level"] == "broad", given["hidden"]))
        )

    @extend_schema(parameters=[SelectionSerializer])
    def retrieve(self, request: Request, **_: Any) -> Response:
        theme, breakdown = self.get_object(), Breakdown(requested_selection(request))
        return Response(_themes(breakdown, [breakdown.theme(theme)])[0])

    @extend_schema(request=NewThemeSerializer, responses={201: ThemeSerializer})
    def create(self, request: Request) -> Response:
        """Add one by describing it. It has its best matches at once, and the rest after a run."""
        given = validated(NewThemeSerializer(data=json_body(request)))
        return _created(request, shaping.add(workspace_of(request), **given))

    @extend_schema(request=None, responses={201: ThemeSerializer})
    @action(detail=True, methods=["post"])
    def split(self, request: Request, **_: Any) -> Response:
        """Cut it in two, and give the new one."""
        return _created(request, shaping.split(self.get_object()))

    @extend_schema(request=EditSerializer)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Rename, hide, restore or merge it."""
        given = EditSerializer(data=json_body(request))
        theme = self.get_object()
        given.is_valid(raise_exception=True)
        try:
            edits.edit_theme(theme, given.validated_data)
        except edits.CannotMerge as reason:
            raise ValidationError({"merged_into": [str(reason)]}) from None
        return self.retrieve(request)


def _created(request: Request, theme: Theme) -> Response:
    breakdown = Breakdown.for_workspace(workspace_of(request))
    return Response(_themes(breakdown, [breakdown.theme(theme)])[0], 201)


def _themes(breakdown: Breakdown, subjects: list[GroupStats]) -> Any:
    return ThemeSerializer(
        subjects, many=True, context={"quotes": breakdown.quotes(subjects, 3)}
    ).data
