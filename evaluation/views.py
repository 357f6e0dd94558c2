from contextlib import AbstractContextManager
from dataclasses import fields
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from evaluation import activation, cases, comparing, marks, overview, report_page, set_files
from evaluation import serializers as s
from evaluation.candidates import BudgetSerializer, CandidateSerializer
from evaluation.models import Comparison, Judgment
from feedback.importing.table import FileProblem
from jobs.submissions import once
from search import costs, migrating, registration
from search.encoders import catalogue, hub
from search.encoders.spec import Settings
from search.models import Deployment
from workspaces.models import Role, Workspace
from workspaces.views import problems_shown, workspace_or_404

CHOICE_FIELDS = ["model", *(field.name for field in fields(Settings))]


def models(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    written = workspace.evaluation_sets.annotate(size=Count("queries")).order_by("-id")
    context = _standings(workspace) | {
        "sets": written,
        "has_categories": bool(cases.categories(workspace)),
        "comparisons": workspace.comparisons.defer("report")
        .select_related("evaluation_set")
        .order_by("-id")[:10],
    }
    return render(request, "evaluation/models.html", context)


def progress(request: HttpRequest, slug: str) -> HttpResponse:
    context = _standings(workspace_or_404(request, slug, Role.ADMIN))
    return render(request, "evaluation/standings.html", context)


def add_model(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    given = _filled(request.POST or request.GET)
    given["model"] = given.get("model") or given.get("other", "")
    context: dict[str, Any] = {"workspace": workspace, "given": given}
    if request.method == "POST":
        with _problems_shown(request):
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
        return render(request, "evaluation/confirm_model.html", context)
    offered = registration.offered()
    context |= {
        "offered": offered,
        "is_other": given["model"] not in ["", *(e.name for e in offered)],
    }
    return render(request, "evaluation/add_model.html", context)


def download(request: HttpRequest, slug: str) -> HttpResponse:
    workspace_or_404(request, slug, Role.ADMIN)
    name = catalogue.full_name(request.GET.get("model") or request.GET.get("other", "").strip())
    return render(request, "evaluation/download.html", {"share": hub.downloading.get(name)})


@require_POST
def model_step(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    deployment = get_object_or_404(workspace_or_404(request, slug, Role.ADMIN).deployments, pk=pk)
    given, doubt = _filled(request.POST), ""
    with _problems_shown(request):
        try:
            messages.success(request, _take_step(deployment, given))
        except migrating.Inadvisable as reason:
            doubt = str(reason)
    if doubt:
        context = {"workspace": deployment.workspace, "deployment": deployment, "doubt": doubt}
        return render(request, "evaluation/confirm_step.html", context | {"step": given["step"]})
    return redirect("models", slug)


def _take_step(deployment: Deployment, given: dict[str, str]) -> str:
    title = deployment.title
    match given.get("step"):
        case "activate":
            activation.activate(deployment, force="force" in given)
            return f"Searches now use {title}."
        case "pause":
            migrating.pause(deployment)
            return f"{title} is paused."
        case "resume":
            migrating.resume(deployment, BudgetSerializer(data=given).tokens(deployment.version))
            return f"{title} carries on."
        case "split":
            migrating.split(deployment)
            return "The records are being split into statements."
        case "threshold":
            s.ThresholdSerializer(data={"threshold": given.get("threshold")}).apply(deployment)
            return f"The threshold of {title} is now {given.get('threshold', 'automatic')}."
        case "remove" if "force" in given:
            migrating.remove(deployment)
            return f"{title} has been removed."
        case "remove":
            raise migrating.Inadvisable(
                "Its vectors will be deleted. To use it again, all the feedback would have to be "
                "prepared again. The feedback itself stays."
            )
    raise BadRequest


@require_POST
@once
def compare(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    given: dict[str, Any] = _filled(request.POST)
    with _problems_shown(request):
        if given.get("evaluation_set") == "upload":
            if not (file := request.FILES.get("file")):
                raise FileProblem("Choose a file first.")
            given["evaluation_set"] = set_files.read(workspace, file.name or "", file.chunks()).pk
        usual = [deployment.pk for deployment in comparing.usual(workspace)]
        given["deployments"] = [*usual, *request.POST.getlist("also")]
        return redirect(s.ComparisonRequestSerializer(data=given).start(workspace))
    return redirect("models", slug)


@require_POST
def delete_set(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    chosen = get_object_or_404(workspace.evaluation_sets, pk=pk)
    if "confirmed" not in request.POST:
        context = {"workspace": workspace, "set": chosen, "is_marks": chosen.kind == marks.MARKS}
        context["judgments"] = Judgment.objects.filter(query__evaluation_set=chosen).count()
        return render(request, "evaluation/confirm_set.html", context)
    chosen.delete()
    messages.success(request, f"“{chosen}” has been deleted.")
    return redirect("models", slug)


def comparison(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    job = _comparison(request, slug, pk)
    if request.method == "POST":
        job.cancel()
        return redirect(job)
    context = {"workspace": job.workspace, "job": job} | report_page.context(job)
    return render(request, "evaluation/comparison.html", context)


def comparison_progress(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    job = _comparison(request, slug, pk)
    return render(
        request, "evaluation/comparison_state.html", {"workspace": job.workspace, "job": job}
    )


@require_POST
def mark(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    record = get_object_or_404(workspace_or_404(request, slug, Role.EDITOR).feedback, pk=pk)
    given = s.MarkSerializer(data=request.POST.dict())
    if not given.is_valid():
        raise BadRequest
    marks.mark(record, given.validated_data["q"], given.validated_data["relevant"])
    if not (back := request.POST.get("back")):
        return HttpResponse(status=204)
    safe = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return redirect(back if safe else reverse("search", args=[slug]))


def _standings(workspace: Workspace) -> dict[str, Any]:
    standings = overview.of_workspace(workspace)
    moving = any(each.is_moving for each in standings) or (
        not standings and workspace.feedback.exists()
    )
    return {"workspace": workspace, "standings": standings, "is_moving": moving}


def _comparison(request: HttpRequest, slug: str, pk: int) -> Comparison:
    return get_object_or_404(workspace_or_404(request, slug, Role.ADMIN).comparisons, pk=pk)


def _filled(form: QueryDict) -> dict[str, str]:
    return {name: str(value) for name, value in form.items() if value}


def _problems_shown(request: HttpRequest) -> AbstractContextManager[None]:
    return problems_shown(request, migrating.Refused, FileProblem)
