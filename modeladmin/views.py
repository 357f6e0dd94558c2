from dataclasses import fields
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.api import validated
from core.errors import Inadvisable
from core.forms import filled_in, problems_shown
from evaluation import cases
from modeladmin import activation, candidates, overview, steps
from modeladmin import serializers as s
from search.encoders import catalogue, hub
from search.encoders.spec import Settings
from search.models import Deployment
from search.registry import costs, model_versions
from workspaces.models import Role, Workspace
from workspaces.views import workspace_or_404

CHOICE_FIELDS = ["model", *(field.name for field in fields(Settings))]


def models(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    sets = workspace.evaluation_sets.annotate(size=Count("queries")).order_by("-id")
    context = _deployments_context(workspace) | {
        "sets": sets,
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
            options = validated(s.CandidateSerializer(data=given))
            candidate = candidates.check(workspace, options, request.user.is_superuser)
            context["candidate"] = candidate
            context["budget"] = costs.dollars(
                candidate.version, candidate.estimate.token_budget or 0
            )
            if "start" in given:
                _, message = candidates.add(workspace, candidate, options)
                messages.success(request, message)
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
            result, *notes = _take_step(deployment, given)
            messages.success(request, result)
            for note in notes:
                messages.info(request, note)
        except Inadvisable as reason:
            doubt = str(reason)
    if doubt:
        context = {"workspace": deployment.workspace, "deployment": deployment, "doubt": doubt}
        return render(request, "modeladmin/confirm_step.html", context | {"step": given["step"]})
    return redirect("models", slug)


def _take_step(deployment: Deployment, given: dict[str, str]) -> list[str]:
    """Takes the step that a form names, and returns its messages."""
    match given.get("step"):
        case "activate":
            return activation.activate(deployment, force="force" in given)
        case "pause":
            return [steps.pause(deployment)]
        case "resume":
            return [steps.resume(deployment, validated(s.BudgetSerializer(data=given)))]
        case "split":
            return [steps.split(deployment)]
        case "threshold":
            options = validated(s.ThresholdSerializer(data={"threshold": given.get("threshold")}))
            return [steps.set_threshold(deployment, options["threshold"])]
        case "remove":
            return [steps.remove(deployment, confirmed="force" in given)]
    raise BadRequest


def _deployments_context(workspace: Workspace) -> dict[str, Any]:
    summaries = overview.summarise_all(workspace)
    moving = any(each.is_moving for each in summaries) or (
        not summaries and workspace.feedback.exists()
    )
    return {"workspace": workspace, "summaries": summaries, "is_moving": moving}
