"""The pages for trends, comparisons and events."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from core.api import validated
from core.forms import posted_ids, problems_shown
from insights import groups, pages
from insights.pages import Context
from insights.trends import comparison_page, events, series
from insights.trends.periods import STEPS
from insights.trends.serializers import EventSerializer
from insights.trends.subjects import Breakdown
from jobs.submissions import once
from search.query.selection import Selection
from workspaces.models import Workspace
from workspaces.views import workspace_or_404, workspace_to_change


def trends(request: HttpRequest, slug: str) -> HttpResponse:
    def content(selection: Selection) -> Context:
        interval, breakdown = request.GET.get("interval", ""), Breakdown(selection)
        return {
            "series": series.compute(selection, interval if interval in STEPS else ""),
            "intervals": list(STEPS),
            "weeks": breakdown.weeks,
            "spikes": breakdown.spiking(breakdown.watched()),
            "issues": groups.issues_among(selection)[:20],
        }

    return pages.show(request, workspace_or_404(request, slug), "trends", content)


def compare(request: HttpRequest, slug: str) -> HttpResponse:
    def content(selection: Selection) -> Context:
        return comparison_page.context(selection.workspace, request.GET)

    return pages.show(request, workspace_or_404(request, slug), "compare", content)


@once
def event_list(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if request.method == "POST":
        with problems_shown(request):
            messages.success(request, _change_events(request, workspace))
        back = request.POST.get("back", "")
        is_safe = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
        return redirect(back if is_safe else request.get_full_path())
    listed = workspace.events.select_related("topic__workspace").order_by("-date", "-id")
    context = {
        "workspace": workspace,
        "page": Paginator(listed, 30).get_page(request.GET.get("page")),
        "topics": workspace.topics.order_by("name"),
        "kept": pages.kept_filters(request.GET),
    }
    return render(request, "insights/events.html", context)


def _change_events(request: HttpRequest, workspace: Workspace) -> str:
    """Adds, changes or deletes an event, and says which."""
    if "delete" in request.POST:
        workspace.events.filter(pk__in=posted_ids(request, "delete")).delete()
        return "The event was deleted."
    fields = validated(EventSerializer(data=request.POST, context={"workspace": workspace}))
    if chosen := posted_ids(request, "event"):
        events.change(get_object_or_404(workspace.events, pk=chosen[0]), fields)
        return "Saved."
    events.add(workspace, fields)
    return "The event was added."
