import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth import forms, login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import ValidationError as Invalid

from workspaces import first_admin, throttling
from workspaces.api import first_error
from workspaces.database import in_turn
from workspaces.models import DEFAULT_NAME, Role, User, Workspace

# Fields whose messages make sense without their name.
SELF_EXPLAINING = [
    "accept_licence",
    "address",
    "evaluation_set",
    "file",
    "merged_into",
    "method",
    "model",
]


class FirstAdminForm(forms.UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}


class LoginForm(forms.AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        address = self.request.META.get("REMOTE_ADDR", "") if self.request else ""
        limits = throttling.login_limits(self.cleaned_data.get("username", ""), address)
        # Counted before the password is checked, or guesses sent at once would all be tried.
        if not all(limit.take() for limit in limits):
            raise ValidationError("Too many failed attempts. Try again in 15 minutes.", "throttled")
        cleaned = super().clean()
        for limit in limits:
            limit.give_back()
        return cleaned


class Login(LoginView):
    form_class = LoginForm
    template_name = "workspaces/login.html"
    extra_context = {"no_accounts": first_admin.is_needed}

    def form_invalid(self, form: forms.AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "throttled"):
            response.status_code = 429
        return response


@login_not_required
@in_turn("welcome")
def welcome(request: HttpRequest, token: str) -> HttpResponse:
    if not first_admin.accepts(token):
        return redirect("login")
    form = FirstAdminForm(request.POST or None, instance=User(is_superuser=True, is_staff=True))
    if form.is_valid():
        if not Workspace.objects.filter(is_sample=False).exists():
            Workspace.objects.get_or_create(slug=DEFAULT_NAME, defaults={"name": DEFAULT_NAME})
        login(request, form.save())
        return redirect("home")
    return render(request, "workspaces/welcome.html", {"form": form})


def workspace_or_404(request: HttpRequest, slug: str, role: Role = Role.VIEWER) -> Workspace:
    """A stranger learns nothing of the workspace; a member is told that their role is too low."""
    user = cast(User, request.user)
    workspace = get_object_or_404(user.workspaces(), slug=slug)
    if role != Role.VIEWER and not user.has_role(workspace, role):
        raise PermissionDenied
    return workspace


def workspace_to_change(request: HttpRequest, slug: str) -> Workspace:
    """For a page that any member can read, and only an editor can post to."""
    return workspace_or_404(request, slug, Role.EDITOR if request.method == "POST" else Role.VIEWER)


@contextmanager
def problems_shown(request: HttpRequest, *explained: type[Exception]) -> Iterator[None]:
    """For a page that shares a serializer with the API."""
    try:
        yield
    except Invalid as error:
        name, message = first_error(error)
        label = f"{name.replace('_', ' ').capitalize()}: "
        messages.error(request, message if name in SELF_EXPLAINING else label + message)
    except explained as problem:
        messages.error(request, str(problem))


def posted_ids(request: HttpRequest, name: str = "ids") -> list[int]:
    return [int(pk[:18]) for pk in request.POST.getlist(name) if pk.isdecimal()]


def submission_key(request: HttpRequest) -> str:
    """Names one sending of one form, or is empty. Each page has its own spelling of the token."""
    if "csrfmiddlewaretoken" not in request.POST:
        return ""
    files = [_hashed(file) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files
    return salted_hmac(__name__, repr(sent), algorithm="sha256").hexdigest()


def _hashed(file: Any) -> tuple[str, str]:
    content = hashlib.blake2b()
    for chunk in file.chunks():
        content.update(chunk)
    file.seek(0)
    return file.name, content.hexdigest()
