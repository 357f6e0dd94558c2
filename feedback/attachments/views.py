from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from feedback import limits
from feedback.attachments import serving, storing, texts
from feedback.importing.table import FileProblem
from workspaces.models import Role
from workspaces.views import workspace_or_404

PROBLEMS_SHOWN = 20


def file(request: HttpRequest, slug: str, pk: int) -> HttpResponseBase:
    attachment = get_object_or_404(workspace_or_404(request, slug).attachments, pk=pk)
    return serving.respond(attachment, request.headers.get("Range", ""), "small" in request.GET)


@require_POST
def attach(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    record = get_object_or_404(workspace_or_404(request, slug, Role.EDITOR).feedback, pk=pk)
    for upload in request.FILES.getlist("files"):
        try:
            storing.attach(record, upload.name or "", storing.read(upload))
        except FileProblem as problem:
            messages.error(request, f"{upload.name}: {problem}")
    return redirect(record)


@require_POST
def add_alone(request: HttpRequest, slug: str) -> HttpResponse:
    workspace, uploads = (
        workspace_or_404(request, slug, Role.EDITOR),
        request.FILES.getlist("files"),
    )
    outcomes = [each for f in uploads for each in storing.add_alone(workspace, f.name or "", f)]
    failed, added = [each for each in outcomes if each.error], sum(each.is_new for each in outcomes)
    for outcome in failed[:PROBLEMS_SHOWN]:
        messages.error(request, f"{outcome.name}: {outcome.error}")
    known = len(outcomes) - len(failed) - added
    messages.info(
        request, f"Records added: {added:,}. Here already: {known:,}. Failed: {len(failed):,}."
    )
    return redirect("search" if added or known else "add", slug)


@require_POST
def change(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    attachment = get_object_or_404(workspace_or_404(request, slug, Role.EDITOR).attachments, pk=pk)
    record, text = attachment.feedback, request.POST.get("text", "")
    if "remove" in request.POST:
        texts.remove(attachment)
        messages.success(request, "The attachment has been deleted.")
        if not record.workspace.feedback.filter(pk=record.pk).exists():
            return redirect("search", slug)
    elif len(text) > limits.TEXT:
        messages.error(request, f"A text may have at most {limits.TEXT:,} characters.")
    else:
        texts.correct(attachment, text)
        messages.success(request, "Saved.")
    return redirect(record)
