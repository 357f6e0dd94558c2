from typing import Any, cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from core.forms import problems_shown
from jobs import overview, presence
from workspaces.models import Role, User
from workspaces.views import workspace_or_404


def work(request: HttpRequest) -> HttpResponse:
    """The background work of every workspace that the user administers."""
    return render(request, "jobs/work.html", _context(request))


def progress(request: HttpRequest) -> HttpResponse:
    return render(request, "jobs/entries.html", _context(request))


@require_POST
def retry(request: HttpRequest, slug: str, source: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.ADMIN)
    if not (chosen := overview.sources().get(source)):
        raise Http404
    with problems_shown(request):
        chosen.retry(workspace, pk)
        messages.success(request, "It has been queued again.")
    return redirect("jobs")


def _context(request: HttpRequest) -> dict[str, Any]:
    user = cast(User, request.user)
    if not user.can_administer:
        raise PermissionDenied
    sections = overview.by_status(user.workspaces(Role.ADMIN))
    is_moving = sections[overview.Status.RUNNING] or sections[overview.Status.WAITING]
    lacks_worker = bool(sections[overview.Status.WAITING]) and presence.is_worker_missing()
    return {"sections": sections, "is_moving": bool(is_moving), "lacks_worker": lacks_worker}
