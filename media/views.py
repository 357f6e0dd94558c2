"""The pages for picture search and its models."""

from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from core.forms import posted_ids, problems_shown
from media import picture_models, picture_search
from media.serializers import (
    PictureModelSerializer,
    PictureQuerySerializer,
    PictureThresholdsSerializer,
)
from search.encoders.spec import ModelError
from search.web import pages
from workspaces.models import Role
from workspaces.views import workspace_or_404


def pictures(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug)
    given: dict[str, Any] = {n: v for n, v in pages.as_api_query(request.GET).items() if v}
    query = PictureQuerySerializer(data=given | request.FILES.dict())
    context = {"workspace": workspace, "given": given, "model": picture_models.active(workspace)}
    with problems_shown(request):
        if {"like", "q", "file"} & query.initial_data.keys():
            context["answer"] = picture_search.search(workspace, query.query())
    if "answer" not in context and query.is_valid():
        latest = picture_search.latest(workspace, query.filters())
        context["page"] = Paginator(latest, 48).get_page(request.GET.get("page"))
    return render(
        request, "media/pictures.html", context | {"reads_attachments": settings.READS_ATTACHMENTS}
    )


def models(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    if request.method == "POST":
        chosen = workspace.picture_models.filter(pk__in=posted_ids(request)).first()
        steps = {"activate": picture_models.activate, "remove": picture_models.remove}
        with problems_shown(request, ModelError):
            if not chosen:
                new = PictureModelSerializer(data=request.POST.dict())
                new.is_valid(raise_exception=True)
                picture_models.add(workspace, new.validated_data["version"]["name"])
            elif step := steps.get(request.POST.get("step", "")):
                step(chosen)
            else:
                thresholds = PictureThresholdsSerializer(data=request.POST.dict())
                thresholds.is_valid(raise_exception=True)
                picture_models.set_thresholds(chosen, thresholds.validated_data)
        return redirect("picture-models", slug)
    context = {"workspace": workspace, "catalogue": picture_models.CATALOGUE.items()}
    return render(request, "media/models.html", context)
