from typing import Any, cast

from django.contrib.auth import forms, login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.database import locked_transaction
from core.rate_limits import Limit
from workspaces import first_admin
from workspaces.models import DEFAULT_NAME, Role, User, Workspace


class FirstAdminForm(forms.UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        help_texts = {"username": ""}


class LoginForm(forms.AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        address = self.request.META.get("REMOTE_ADDR", "") if self.request else ""
        limits = login_limits(self.cleaned_data.get("username", ""), address)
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
@locked_transaction("welcome")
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
    """Gives the workspace. A stranger gets 404, and a member whose role is too low gets 403."""
    user = cast(User, request.user)
    workspace = get_object_or_404(user.workspaces(), slug=slug)
    if role != Role.VIEWER and not user.has_role(workspace, role):
        raise PermissionDenied
    return workspace


def workspace_to_change(request: HttpRequest, slug: str) -> Workspace:
    """Gives the workspace of a page that any member can read, and only an editor can post to."""
    return workspace_or_404(request, slug, Role.EDITOR if request.method == "POST" else Role.VIEWER)


def login_limits(username: str, address: str) -> list[Limit]:
    """The limits on failed logins.

    The tight one includes the address, so that a stranger cannot use it to lock a user out.
    """
    name = username.casefold()
    return [
        Limit(f"login {address} {name}", 10, 900),
        Limit(f"login-from {address}", 100, 900),
        Limit(f"login-as {name}", 200, 900),
    ]
