"""The pages that add and edit feedback."""

from contextlib import nullcontext

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from core.database import writing
from core.forms import problems_shown
from feedback import ingest
from feedback.extracts import values
from feedback.extracts.facts import Facts
from feedback.forms import EditForm, PasteForm
from feedback.importing import uploads
from feedback.importing.plan import Choices
from feedback.importing.readers.table import FILE_BYTES, FileProblem
from feedback.importing.views import to_preview
from feedback.limits import without_nul
from jobs.submissions import once
from workspaces.models import Role, Workspace
from workspaces.views import workspace_or_404


def add(request: HttpRequest, slug: str) -> HttpResponse:
    workspace, jobs = workspace_or_404(request, slug, Role.EDITOR), []
    if "text" in request.POST:
        return _paste(request, workspace)
    for file in request.FILES.getlist("file"):
        with problems_shown(request, FileProblem):
            jobs.append(uploads.receive(workspace, file.name or "", file.chunks(), Choices()))
    return to_preview(jobs) if jobs else _add_page(request, workspace, PasteForm())


@once
def _paste(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    if not (form := PasteForm(request.POST)).is_valid():
        return _add_page(request, workspace, form)
    shared = {"source": form.cleaned_data["source"], "submitted_at": timezone.now()}
    rows = [shared | {"text": text} for text in form.texts]
    stored = ingest.store(workspace, rows, ingest.EntryPoint.PAGE)
    messages.success(request, f"Records added: {len(stored):,}.")
    return redirect("search", workspace.slug)


def _add_page(request: HttpRequest, workspace: Workspace, form: PasteForm) -> HttpResponse:
    page = Paginator(workspace.imports.order_by("-id"), 20).get_page(request.GET.get("page"))
    context = {"workspace": workspace, "form": form, "page": page, "limit": FILE_BYTES}
    context["reads_attachments"] = settings.READS_ATTACHMENTS
    return render(request, "feedback/add.html", context)


def edit(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.EDITOR)
    with writing(workspace.pk) if request.POST else nullcontext():
        record = get_object_or_404(workspace.feedback, pk=pk)
        form = EditForm(request.POST or None, instance=record)
        if form.is_valid():
            record.save(update_fields=form.edits)
            messages.success(request, "Saved.")
            return redirect(record)
    context = {"workspace": workspace, "record": record, "form": form}
    return render(request, "feedback/edit.html", context)


def field_values(request: HttpRequest, slug: str) -> HttpResponse:
    name = without_nul(request.GET.get("field", ""))
    every = Facts.of(workspace_or_404(request, slug).pk)
    return JsonResponse({"values": values.offered(every, name)})
