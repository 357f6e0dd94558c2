from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from core.api import validated
from core.forms import filled_in, problems_shown
from evaluation import comparisons, marks, report_page, set_files
from evaluation import serializers as s
from evaluation.models import Comparison, Judgment
from feedback.importing.readers.table import FileProblem
from jobs.submissions import once
from workspaces.models import Role
from workspaces.views import workspace_or_404


@require_POST
@once
def compare(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    given: dict[str, Any] = filled_in(request.POST)
    with problems_shown(request, FileProblem):
        if given.get("evaluation_set") == "upload":
            if not (file := request.FILES.get("file")):
                raise FileProblem("Choose a file first.")
            given["evaluation_set"] = set_files.read(workspace, file.name or "", file.chunks()).pk
        defaults = [deployment.pk for deployment in comparisons.default_deployments(workspace)]
        given["deployments"] = [*defaults, *request.POST.getlist("also")]
        options = validated(s.ComparisonRequestSerializer(data=given))
        return redirect(comparisons.start_requested(workspace, **options))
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


def _comparison(request: HttpRequest, slug: str, pk: int) -> Comparison:
    return get_object_or_404(workspace_or_404(request, slug, Role.ADMIN).comparisons, pk=pk)
