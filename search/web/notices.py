"""The search page's lasting notices, which a person can dismiss for a workspace."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from search.web import back_links
from workspaces.views import workspace_or_404

NAMES = ("language", "splitting")
COOKIE = "embedsite_dismissed"
# As long as browsers allow.
KEPT = timedelta(days=400)


def dismissed(request: HttpRequest) -> list[str]:
    """Return the names of the notices that this person has dismissed in this browser."""
    return [name for name in request.COOKIES.get(_cookie(request), "").split(".") if name in NAMES]


@require_POST
def dismiss(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_or_404(request, slug)
    response = redirect(back_links.find(request, workspace).url)
    names = {*dismissed(request), request.POST.get("notice")}
    response.set_cookie(
        _cookie(request),
        ".".join(name for name in NAMES if name in names),
        max_age=KEPT,
        path=back_links.workspace_path(workspace),
        httponly=True,
        samesite="Lax",
    )
    return response


def _cookie(request: HttpRequest) -> str:
    return f"{COOKIE}_{request.user.pk}"
