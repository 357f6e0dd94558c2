from typing import cast

from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views import defaults
from drf_spectacular.views import SpectacularSwaggerView

from feedback.models import Feedback
from workspaces.models import User


def home(request: HttpRequest) -> HttpResponse:
    """Open the user's own feedback if there is any, and otherwise the sample."""
    workspaces = cast(User, request.user).workspaces()
    filled = Exists(Feedback.objects.filter(workspace=OuterRef("pk")))
    if workspace := workspaces.order_by(filled.desc(), "is_sample", "name").first():
        return redirect("search", workspace.slug)
    return render(request, "workspaces/none.html")


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok", content_type="text/plain")


def api_reference(request: HttpRequest) -> HttpResponse:
    # Wrapped so that a visitor is sent to the login page, as on any other page.
    return SpectacularSwaggerView.as_view()(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": "The request's host or query is malformed."}, status=400)
    return defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": "Not found."}, status=404)
    return defaults.page_not_found(request, exception)
