"""Records are administered here, beside the models, because their state depends on both."""

from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.http import HttpRequest

from feedback import erasure
from feedback.forms import RecordForm
from feedback.models import Feedback
from search.embed import backlog
from search.index import words
from search.models import Deployment, Pending
from search.query import keywords
from workspaces.admin_site import ScopedAdmin, WorkspaceFilter
from workspaces.models import Workspace

ACTIVE = Deployment.State.ACTIVE


class StateFilter(admin.SimpleListFilter):
    title = "embedding"
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("waiting", "Waiting"), ("failed", "Failed")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        queue = Pending.objects.filter(deployment__state=ACTIVE)
        rows = queue.filter(error__gt="") if self.value() == "failed" else queue.filter(error="")
        return queryset.filter(pk__in=rows.values("feedback"))


@admin.register(Feedback)
class RecordAdmin(ScopedAdmin[Feedback]):
    form = RecordForm
    list_display = ["excerpt", "workspace", "source", "category", "embedding"]
    list_filter = [WorkspaceFilter, StateFilter]
    # A join would tempt SQLite into sorting the whole table.
    list_select_related = []
    ordering = ["-id"]
    sortable_by = []
    search_fields = ["text"]
    search_help_text = "Finds records that have all of these words."
    readonly_fields = ["embedding"]
    actions = ["embed_again"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Feedback]:
        queued = Pending.objects.filter(feedback=OuterRef("pk"), deployment__state=ACTIVE)
        deployed = Deployment.objects.filter(workspace=OuterRef("workspace"), state=ACTIVE)
        records = super().get_queryset(request).prefetch_related("workspace")
        return records.annotate(error=Subquery(queued.values("error")), deployed=Exists(deployed))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Feedback], search_term: str
    ) -> tuple[QuerySet[Feedback], bool]:
        if terms := keywords.terms(search_term):
            return queryset.filter(pk__in=words.containing_all(terms)), False
        return queryset.none() if search_term else queryset, False

    def save_model(self, request: HttpRequest, obj: Feedback, form: Any, change: bool) -> None:
        obj.save(update_fields=form.edits if change else None)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Feedback]) -> None:
        for workspace in Workspace.objects.filter(pk__in=queryset.values("workspace")):
            own = queryset.filter(workspace=workspace).values_list("id", flat=True)
            erasure.erase(workspace, list(own))

    def embedding(self, record: Any) -> str:
        error = getattr(record, "error", "")
        if error:
            return f"Failed: {error}"
        return "Embedded" if error is None and record.deployed else "Waiting"

    @admin.action(description="Embed selected records again", permissions=["change"])
    def embed_again(self, request: HttpRequest, queryset: QuerySet[Feedback]) -> None:
        for deployment in Deployment.objects.filter(state=ACTIVE):
            backlog.embed_again(deployment, queryset)
        self.message_user(request, "The records will be embedded again.")
