from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from feedback.importing import planning, reports, running, undo, uploads
from feedback.importing.plan import Choices
from feedback.importing.preview import PreviewForm, first_outcomes
from feedback.importing.table import FileProblem
from feedback.models import Import
from jobs.models import State
from workspaces.models import Role
from workspaces.views import workspace_or_404


def preview(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    job = _job(request, slug, pk)
    if not job.can_be_corrected:
        return redirect(job)
    if "discard" in request.POST:
        uploads.discard(job)
        job.delete()
        return redirect("add", slug)
    context: dict[str, Any] = {"workspace": job.workspace, "job": job, "problem": job.error}
    choices = Choices(**job.choices)
    try:
        draft = planning.draft(job)
        form = PreviewForm(draft, choices, request.POST or None)
        if form.is_valid():
            return _apply(request, job, form.choices())
        context |= {"draft": draft, "form": form}
        draft.plan.check(draft.table)
        context |= first_outcomes(draft, choices)
    except FileProblem as problem:
        context["problem"] = str(problem)
    return render(request, "feedback/preview.html", context)


def _apply(request: HttpRequest, job: Import, choices: Choices) -> HttpResponse:
    job.choices, job.was_previewed, job.error = asdict(choices), True, ""
    try:
        planning.draft(job)
    except FileProblem as problem:  # Not saved, so that the form is still there to try again.
        messages.error(request, str(problem))
        return redirect(request.path)
    job.save(update_fields=["choices", "was_previewed", "error"])
    if "import" not in request.POST:
        return redirect(request.path)
    running.start(job)
    return redirect(job)


def detail(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    job = _job(request, slug, pk)
    if job.state == State.DRAFT:
        return redirect("import-preview", slug, pk)
    if request.method != "POST":
        return render(request, "feedback/import.html", _context(job))
    try:
        actions = {"cancel": running.cancel, "undo": running.start_undo, "resume": running.start}
        if action := actions.get(request.POST.get("action", "")):
            action(job)
    except undo.CannotUndo as reason:
        messages.error(request, str(reason))
    return redirect(job)


def progress(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    return render(request, "feedback/import_state.html", _context(_job(request, slug, pk)))


def rejected(request: HttpRequest, slug: str, pk: int) -> StreamingHttpResponse:
    return reports.download_rejected(_job(request, slug, pk))


def _job(request: HttpRequest, slug: str, pk: int) -> Import:
    return get_object_or_404(workspace_or_404(request, slug, Role.EDITOR).imports, pk=pk)


def _context(job: Import) -> dict[str, Any]:
    return {
        "workspace": job.workspace,
        "job": job,
        "roles": reports.roles(job),
        "rejections": job.rejections.order_by("id")[:5],
        "file_is_kept": uploads.is_kept(job),
    }
