from dataclasses import fields
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.errors import Inadvisable
from core.forms import filled_in, problems_shown
from evaluation import cases
from modeladmin import activation, overview
from modeladmin import serializers as s
from modeladmin.candidates import BudgetSerializer, CandidateSerializer
from search.encoders import catalogue, hub
from search.encoders.spec import Settings
from search.models import Deployment
from search.registry import costs, lifecycle, model_versions
from workspaces.models import Role, Workspace
from workspaces.views import workspace_or_404

CHOICE_FIELDS = ["model", *(field.name for field in fields(Settings))]


def models(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    written = workspace.evaluation_sets.annotate(size=Count("queries")).order_by("-id")
    context = _deployments_context(workspace) | {
        "sets": written,
        "has_categories": bool(cases.categories(workspace)),
        "comparisons": workspace.comparisons.defer("report")
        .select_related("evaluation_set")
        .order_by("-id")[:10],
    }
    return render(request, "modeladmin/models.html", context)


def progress(request: HttpRequest, slug: str) -> HttpResponse:
    context = _deployments_context(workspace_or_404(request, slug, Role.ADMIN))
    return render(request, "modeladmin/deployments.html", context)


def add_model(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    given = filled_in(request.POST or request.GET)
    given["model"] = given.get("model") or given.get("other", "")
    context: dict[str, Any] = {"workspace": workspace, "given": given}
    if request.method == "POST":
        with problems_shown(request):
            wish = CandidateSerializer(data=given)
            context["candidate"] = candidate = wish.candidate(workspace, request.user.is_superuser)
            context["budget"] = costs.dollars(
                candidate.version, candidate.estimate.token_budget or 0
            )
            if "start" in given:
                wish.start(workspace, candidate)
                return redirect("models", slug)
    if "candidate" in context:
        context["carried"] = [(name, given[name]) for name in CHOICE_FIELDS if name in given]
        return render(request, "modeladmin/confirm_model.html", context)
    offered = model_versions.offered()
    context |= {
        "offered": offered,
        "is_other": given["model"] not in ["", *(e.name for e in offered)],
    }
    return render(request, "modeladmin/add_model.html", context)


def download(request: HttpRequest, slug: str) -> HttpResponse:
    workspace_or_404(request, slug, Role.ADMIN)
    name = catalogue.full_name(request.GET.get("model") or request.GET.get("other", "").strip())
    return render(request, "modeladmin/download.html", {"share": hub.downloading.get(name)})


@require_POST
def model_step(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    deployment = get_object_or_404(workspace_or_404(request, slug, Role.ADMIN).deployments, pk=pk)
    given, doubt = filled_in(request.POST), ""
    with problems_shown(request):
        try:
            messages.success(request, _take_step(deployment, given))
        except Inadvisable as reason:
            doubt = str(reason)
    if doubt:
        context = {"workspace": deployment.workspace, "deployment": deployment, "doubt": doubt}
        return render(request, "modeladmin/confirm_step.html", context | {"step": given["step"]})
    return redirect("models", slug)


def _take_step(deployment: Deployment, given: dict[str, str]) -> str:
    title = deployment.title
    match given.get("step"):
        case "activate":
            activation.activate(deployment, force="force" in given)
            return f"Searches now use {title}."
        case "pause":
            lifecycle.pause(deployment)
            return f"{title} is paused."
        case "resume":
            lifecycle.resume(deployment, BudgetSerializer(data=given).tokens(deployment.version))
            return f"{title} carries on."
        case "split":
            lifecycle.split(deployment)
            return "The records are being split into statements."
        case "threshold":
            s.ThresholdSerializer(data={"threshold": given.get("threshold")}).apply(deployment)
            return f"The threshold of {title} is now {given.get('threshold', 'automatic')}."
        case "remove" if "force" in given:
            lifecycle.remove(deployment)
            return f"{title} has been removed."
        case "remove":
            raise Inadvisable(
                "Its vectors will be deleted. To use it again, all the feedback would have to be "
                "prepared again. The feedback itself stays."
            )
    raise BadRequest


def _deployments_context(workspace: Workspace) -> dict[str, Any]:
    summaries = overview.summarise_all(workspace)
    moving = any(each.is_moving for each in summaries) or (
        not summaries and workspace.feedback.exists()
    )
    return {"workspace": workspace, "summaries": summaries, "is_moving": moving}
