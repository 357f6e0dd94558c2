import sys
from typing import cast

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views import defaults
from drf_spectacular.views import SpectacularSwaggerSplitView

from core.database import is_transient
from feedback.models import Feedback
from workspaces.models import User


def home(request: HttpRequest) -> HttpResponse:
    """Redirect to a workspace with the user's own feedback, or else to the sample."""
    workspaces = cast(User, request.user).workspaces()
    has_feedback = Exists(Feedback.objects.filter(workspace=OuterRef("pk")))
    if workspace := workspaces.order_by(has_feedback.desc(), "is_sample", "name").first():
        return redirect("overview", workspace.slug)
    return render(request, "workspaces/none.html")


def api_reference(request: HttpRequest) -> HttpResponse:
    # Wrapped so that a visitor is sent to the login page, as on any other page.
    return SpectacularSwaggerSplitView.as_view(template_name="api_reference.html")(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": "The request's host or query is malformed."}, status=400)
    return defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/v1/"):
        return JsonResponse({"detail": "Not found."}, status=404)
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if not is_transient(sys.exception()):
        return defaults.server_error(request)
    headers = {"Retry-After": "5"}
    if request.path.startswith("/api/v1/"):
        detail = "The database cannot be reached, or its disk is full. Try again shortly."
        return JsonResponse({"detail": detail}, status=503, headers=headers)
    return HttpResponse(render_to_string("503.html"), status=503, headers=headers)
