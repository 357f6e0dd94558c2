from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from workspaces.admin_site import ScopedAdmin, WorkspaceFilter
from workspaces.models import ApiKey, Membership, User, Workspace

# Access follows from membership alone.
admin.site.unregister(Group)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User]):
    list_display = ["username", "email", "is_active", "is_superuser"]
    list_filter = ["is_active", "is_superuser"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_superuser"]}),
    ]


@admin.register(Workspace)
class WorkspaceAdmin(ScopedAdmin[Workspace]):
    workspace_path = "pk"
    list_display = ["name", "slug", "is_sample", "created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser


class MembershipForm(forms.ModelForm[Membership]):
    # Typed, because a list would show one workspace's admin the users of all the others.
    user = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        widget=forms.TextInput,
        label="Username",
        error_messages={"invalid_choice": "Nobody has this username."},
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["user"] = self.instance.user.username
            self.fields["user"].disabled = True


@admin.register(Membership)
class MembershipAdmin(ScopedAdmin[Membership]):
    form = MembershipForm
    fields = ["workspace", "user", "role"]
    list_display = ["user", "workspace", "role"]
    list_filter = [WorkspaceFilter, "role"]


@admin.register(ApiKey)
class ApiKeyAdmin(ScopedAdmin[ApiKey]):
    list_display = ["__str__", "name", "workspace", "role", "created_at", "revoked_at"]
    list_filter = [WorkspaceFilter, "role"]
    actions = ["revoke"]

    def response_add(
        self, request: HttpRequest, obj: ApiKey, post_url_continue: str | None = None
    ) -> HttpResponse:
        # Shown in this one response: a message would put the secret in a cookie.
        context = {"title": "Your new API key", "secret": obj.issue()}
        return TemplateResponse(
            request, "admin/new_key.html", self.admin_site.each_context(request) | context
        )

    @admin.action(description="Revoke selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[ApiKey]) -> None:
        count = queryset.filter(revoked_at=None).update(revoked_at=timezone.now())
        self.message_user(request, f"Keys revoked: {count}.")
