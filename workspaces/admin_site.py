"""The Django admin, open to superusers and to each workspace's own admins."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator

from core.database import writing
from workspaces.models import Role, User, Workspace

M = TypeVar("M", bound=models.Model)


class WorkspaceAdminSite(admin.AdminSite):
    site_header = site_title = "Embedsite"
    index_title = "Administration"
    enable_nav_sidebar = False

    def has_permission(self, request: HttpRequest) -> bool:
        return isinstance(request.user, User) and request.user.can_administer

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.user.is_authenticated:
            raise PermissionDenied
        return redirect_to_login(request.GET.get("next", "/admin/"))


def administered(request: HttpRequest) -> models.QuerySet[Workspace]:
    """Returns the workspaces that the request's user administers."""
    return cast(User, request.user).workspaces(Role.ADMIN)


class WorkspaceFilter(admin.SimpleListFilter):
    title = parameter_name = "workspace"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(administered(request).values_list("slug", "name"))

    def queryset(self, request: HttpRequest, queryset: models.QuerySet[M]) -> models.QuerySet[M]:
        return queryset.filter(workspace__slug=self.value()) if self.value() else queryset


class ScopedAdmin(admin.ModelAdmin[M]):
    """Shows and offers only the workspaces that the user administers."""

    workspace_path = "workspace"
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[M]:
        rows = super().get_queryset(request)
        if request.user.is_superuser:
            return rows
        ids = list(administered(request).values_list("pk", flat=True))
        return rows.filter(**{f"{self.workspace_path}__in": ids})

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.related_model is Workspace:
            kwargs["queryset"] = administered(request)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def get_readonly_fields(self, request: HttpRequest, obj: M | None = None) -> list[str]:
        fixed = ["workspace"] if obj and hasattr(obj, "workspace") else []
        return [*fixed, *super().get_readonly_fields(request, obj)]

    def get_deleted_objects(
        self, objs: Sequence[M] | models.QuerySet[M], request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        # Django would list every dependent row, and a workspace can have millions.
        count = objs.count() if isinstance(objs, models.QuerySet) else len(objs)
        names = [f"{obj}, with everything that belongs to it" for obj in objs[:20]]
        return names, {str(self.opts.verbose_name_plural): count}, set(), []

    def delete_model(self, request: HttpRequest, obj: M) -> None:
        self.delete_queryset(request, self.model._default_manager.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: models.QuerySet[M]) -> None:
        with ExitStack() as stack:
            for workspace_id in sorted(set(queryset.values_list(self.workspace_path, flat=True))):
                stack.enter_context(writing(workspace_id))
            queryset.delete()

    # The site admits only admins, and `get_queryset` confines each to their own rows.
    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return True


class ReadOnlyAdmin(ScopedAdmin[M]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
