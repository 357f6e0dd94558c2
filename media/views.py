from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from core.errors import Refused
from core.forms import posted_ids, problems_shown
from media import picture_models
from media.picture_search import PictureQuerySerializer
from media.serializers import PictureModelSerializer, PictureThresholdsSerializer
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
            context["answer"] = query.answer(workspace)
    if "answer" not in context and query.is_valid():
        every = workspace.attachments.filter(feedback__in=query.filters().apply(workspace))
        latest = every.filter(content_type__startswith="image/").order_by("-id")
        context["page"] = Paginator(latest, 48).get_page(request.GET.get("page"))
    return render(
        request, "media/pictures.html", context | {"reads_attachments": settings.READS_ATTACHMENTS}
    )


def models(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    if request.method == "POST":
        chosen = workspace.picture_models.filter(pk__in=posted_ids(request)).first()
        steps = {"activate": picture_models.activate, "remove": picture_models.remove}
        with problems_shown(request, Refused):
            if not chosen:
                PictureModelSerializer(data=request.POST.dict()).add(workspace)
            elif step := steps.get(request.POST.get("step", "")):
                step(chosen)
            else:
                PictureThresholdsSerializer(data=request.POST.dict()).apply(chosen)
        return redirect("picture-models", slug)
    context = {"workspace": workspace, "catalogue": picture_models.CATALOGUE.items()}
    return render(request, "media/models.html", context)
