from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html

from core.errors import Refused
from modeladmin import activation, overview
from search.embed import backlog
from search.models import Deployment, ModelVersion
from search.query import calibration
from search.registry import lifecycle
from workspaces.admin_site import ReadOnlyAdmin, WorkspaceFilter, administered


@admin.register(Deployment)
class DeploymentAdmin(ReadOnlyAdmin[Deployment]):
    list_display = ["__str__", "state", "progress", "threshold", "guide"]
    list_filter = [WorkspaceFilter, "state"]
    list_select_related = ["workspace", "version"]
    readonly_fields = ["progress", "threshold", "guide"]
    exclude = ["fixed_threshold"]
    actions = ["activate", "pause", "resume", "embed_again"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Only for the link to the guided page: the admin's own form would skip every check."""
        return request.method == "GET"

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        context = {"title": "Add a model", "workspaces": administered(request)}
        return render(
            request, "admin/add_model.html", self.admin_site.each_context(request) | context
        )

    def progress(self, deployment: Deployment) -> str:
        summary = overview.summarise(deployment)
        status = summary.status
        counts = (
            f"{status.embedded:,} embedded, {status.pending:,} waiting, {status.failed:,} failed"
        )
        left = summary.time_left and f"{summary.time_left} left"
        return "; ".join(
            filter(None, [counts, left, "paused" * deployment.is_paused, deployment.error])
        )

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
        self._each(request, queryset, activation.activate, "is in use")

    @admin.action(description="Pause the selected", permissions=["view"])
    def pause(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        self._each(request, queryset, lifecycle.pause, "is paused")

    @admin.action(description="Resume the selected", permissions=["view"])
    def resume(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        self._each(request, queryset, lifecycle.resume, "carries on")

    @admin.action(description="Embed all their records again", permissions=["view"])
    def embed_again(self, request: HttpRequest, queryset: QuerySet[Deployment]) -> None:
        def again(deployment: Deployment) -> None:
            backlog.embed_again(deployment, deployment.workspace.feedback.all())

        self._each(request, queryset, again, "will embed its records again")

    def _each(
        self,
        request: HttpRequest,
        queryset: QuerySet[Deployment],
        step: Callable[[Deployment], None],
        result: str,
    ) -> None:
        for deployment in queryset:
            try:
                step(deployment)
                self.message_user(request, f"{deployment} {result}.")
            except Refused as reason:
                self.message_user(request, str(reason), messages.ERROR)


@admin.register(ModelVersion)
class ModelVersionAdmin(ReadOnlyAdmin[ModelVersion]):
    workspace_path = "deployments__workspace"
    list_display = ["name", "revision", "dimension", "token_limit", "pooling", "licence"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        return super().get_queryset(request).distinct()
