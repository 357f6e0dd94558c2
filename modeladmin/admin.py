from collections import Counter
from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from core.errors import Inadvisable, Refused
from modeladmin import activation, overview, steps
from search.models import Deployment, ModelVersion
from search.query import calibration
from workspaces.admin_site import ReadOnlyAdmin, WorkspaceFilter, administered


@admin.register(Deployment)
class DeploymentAdmin(ReadOnlyAdmin[Deployment]):
    list_display = ["__str__", "state_in_words", "progress", "threshold", "guide"]
    list_filter = [WorkspaceFilter, "state"]
    list_select_related = ["workspace", "version"]
    readonly_fields = ["progress", "threshold", "guide"]
    exclude = ["fixed_threshold"]
    actions = ["activate", "pause", "resume", "embed_again"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Allows the Add link, which leads to the guided page.

        Posting is refused, since the admin's own form would skip every check.
        """
        return request.method == "GET"

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        context = {"title": "Add a model", "workspaces": administered(request)}
        return render(
            request, "admin/add_model.html", self.admin_site.each_context(request) | context
        )

    @admin.display(description="state", ordering="state")
    def state_in_words(self, deployment: Deployment) -> str:
        return deployment.state_in_words

    def progress(self, deployment: Deployment) -> str:
        summary = overview.summarise(deployment)
        status = summary.status
        lacking = "changed since" if deployment.state == Deployment.State.RETIRED else "waiting"
        parts = [
            f"{status.embedded:,} embedded, {status.pending:,} {lacking}, {status.failed:,} failed"
        ]
        if summary.time_left:
            parts.append(f"{summary.time_left} left")
        if deployment.is_paused:
            parts.append("paused")
        if deployment.error:
            parts.append(deployment.error)
        return "; ".join(parts)

    def threshold(self, deployment: Deployment) -> str:
        if deployment.fixed_threshold is not None:
            return f"Fixed at {deployment.fixed_threshold:.3f}"
        if measured := calibration.stored(deployment):
            return f"{measured.hybrid.typical:.2f} to {measured.hybrid.rare:.2f}, by query"
        return "Not measured yet"

    @admin.display(description="compare, switch or remove")
    def guide(self, deployment: Deployment) -> str:
        address = reverse("models", args=[deployment.workspace.slug])
        return format_html('<a href="{}">Models of {}</a>', address, deployment.workspace)

    @admin.action(description="Switch or roll back to the selected", permissions=["view"])
    def activate(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        counts = Counter(deployment.workspace for deployment in queryset)
        if crowded := [str(workspace) for workspace, count in counts.items() if count > 1]:
            message = (
                "Nothing was switched. A workspace uses one model at a time, so select only one "
                f"in {' and in '.join(crowded)}."
            )
            self.message_user(request, message, messages.ERROR)
            return
        self._each(request, queryset, lambda deployment: " ".join(activation.activate(deployment)))

    @admin.action(description="Pause the selected", permissions=["view"])
    def pause(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        self._each(request, queryset, steps.pause)

    @admin.action(description="Resume the selected", permissions=["view"])
    def resume(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        self._each(request, queryset, steps.resume)

    @admin.action(description="Embed all their records again", permissions=["view"])
    def embed_again(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        self._each(request, queryset, steps.embed_again)

    def _each(
        self,
        request: HttpRequest,
        queryset: QuerySet[Deployment],
        step: Callable[[Deployment], str],
    ) -> None:
        """Takes a step with each deployment, and reports how it went."""
        for deployment in queryset:
            try:
                message, level = step(deployment), messages.SUCCESS
            except Inadvisable as reason:
                message = f"{reason} To switch anyway, use the workspace's Models page."
                level = messages.ERROR
            except Refused as reason:
                message, level = str(reason), messages.ERROR
            self.message_user(request, f"{deployment.workspace}: {message}", level)


@admin.register(ModelVersion)
class ModelVersionAdmin(ReadOnlyAdmin[ModelVersion]):
    """Workspaces share versions, so each admin is shown only the uses in their own."""

    workspace_path = "deployments__workspace"
    list_display = ["name", "used_in", "revision", "dimension", "token_limit", "pooling", "licence"]
    readonly_fields = ["used_in"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        return super().get_queryset(request).distinct()

    # A column is not given the request, so these two attach the uses that its user may see.
    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> ModelVersion | None:
        if version := super().get_object(request, object_id, from_field):
            _attach_uses(request, version)
        return version

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        changelist = super().get_changelist_instance(request)
        for version in changelist.result_list:
            _attach_uses(request, version)
        return changelist

    def used_in(self, version: Any) -> str:
        rows = format_html_join("", '<div><a href="{}">{}</a>: {}</div>', version.uses)
        return rows or "None of your workspaces"


def _attach_uses(request: HttpRequest, version: Any) -> None:
    version.uses = overview.uses(version, administered(request))
