"""Progress, the map and suggested categories."""

from contextlib import suppress

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.dateparse import parse_datetime
from django.views.decorators.gzip import gzip_page

from core.forms import posted_ids
from feedback.extracts import values
from feedback.models import fingerprint
from insights import map_data, pages, runs, suggester
from insights.models import Run, Suggestion
from insights.pages import Context
from insights.serializers import SuggestionsQuerySerializer
from jobs.submissions import once
from search.query.selection import Selection
from search.web import pages as search_pages
from workspaces.models import Workspace
from workspaces.views import workspace_or_404, workspace_to_change


def progress(request: HttpRequest, slug: str) -> HttpResponse:
    kind = request.GET.get("kind")
    context = pages.progress(
        workspace_or_404(request, slug), kind if kind in Run.Kind.values else None
    )
    return render(request, "insights/progress.html", context)


def map_page(request: HttpRequest, slug: str) -> HttpResponse:
    def content(selection: Selection) -> Context:
        return {"done": runs.last_done(selection.workspace, Run.Kind.THEMES)}

    return pages.show(request, workspace_or_404(request, slug), "map", content, Run.Kind.THEMES)


@gzip_page
def map_points(request: HttpRequest, slug: str) -> HttpResponse:
    selection = search_pages.selection(workspace_or_404(request, slug), request.GET)
    return JsonResponse(map_data.points(selection), json_dumps_params={"separators": (",", ":")})


def map_text(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    record = get_object_or_404(workspace_or_404(request, slug).feedback, pk=pk)
    return JsonResponse({"text": record.full_text.strip()[:300]})


@once
def suggestions(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    query = SuggestionsQuerySerializer.from_query(search_pages.as_api_query(request.GET))
    if not query.is_valid():
        raise BadRequest
    given = query.validated_data
    offered = suggester.offered(
        query.selection(workspace), given["min_confidence"], given.get("suggested", "")
    )
    if request.method == "POST":
        return _change_suggestions(request, workspace, offered)

    def content(selection: Selection) -> Context:
        ordered = offered.select_related("feedback").order_by("-confidence", "pk")
        return {
            "page": Paginator(ordered, 30).get_page(request.GET.get("page")),
            "blank": values.having(selection.unfolded().facts, "category", [""]).size,
            "done": runs.last_done(workspace, Run.Kind.CATEGORIES),
            "accepted": suggester.last_accepted(workspace).aggregate(
                count=Count("pk"), at=Max("accepted_at")
            ),
            "least": given["min_confidence"],
        }

    return pages.show(request, workspace, "suggestions", content, Run.Kind.CATEGORIES)


def _change_suggestions(
    request: HttpRequest, workspace: Workspace, offered: QuerySet[Suggestion]
) -> HttpResponse:
    action = request.POST.get("action")
    chosen = offered if action == "accept-all" else offered.filter(pk__in=posted_ids(request))
    if action == "accept-all":
        # Names what was shown, so that nothing else is changed if the suggestions have moved.
        shown = fingerprint(repr(sorted(chosen.values_list("pk", "category"))))
        if request.POST.get("confirmed") != shown:
            sizes = list(chosen.values_list("category").annotate(n=Count("pk")).order_by("-n"))
            context = {"workspace": workspace, "shown": shown, "sizes": sizes}
            context["count"] = sum(size for _, size in sizes)
            return render(request, "insights/confirm_suggestions.html", context)
    if action == "refresh":
        runs.request(workspace, Run.Kind.CATEGORIES)
    elif action == "decline":
        messages.success(request, f"Suggestions declined: {suggester.decline(chosen):,}.")
    elif action == "undo":
        with suppress(ValueError):
            if moment := parse_datetime(request.POST.get("at", "")):
                count = suggester.undo(workspace, moment)
                messages.success(request, f"Categories taken off again: {count:,}.")
    else:
        messages.success(request, f"Records changed: {suggester.accept(workspace, chosen):,}.")
    return redirect(request.get_full_path())
