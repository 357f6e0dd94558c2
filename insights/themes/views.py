"""The pages for themes."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from core.forms import problems_shown
from insights import pages, runs
from insights.models import Run
from insights.pages import Context
from insights.themes import edits
from insights.themes.serializers import EditSerializer
from insights.trends import series
from insights.trends.subjects import Breakdown
from search.query.selection import Selection
from workspaces.views import workspace_to_change


def themes(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if request.method == "POST":
        runs.request(workspace, Run.Kind.THEMES)
        return redirect(request.get_full_path())

    def content(selection: Selection) -> Context:
        breakdown = Breakdown(selection)
        fine = breakdown.themes()
        quotes = breakdown.quotes(fine, 1)
        rows = [(each, quotes[each.group.pk]) for each in fine]
        families = [
            (broad, [row for row in rows if row[0].parent_id == (broad and broad.group.pk)])
            for broad in [*breakdown.themes(broad=True), None]
        ]
        return {
            "families": [family for family in families if family[1]],
            "unplaced": 0,
            "hidden": [theme for theme in breakdown.tree.themes.values() if theme.is_hidden],
        }

    return pages.show(request, workspace, "themes", content, Run.Kind.THEMES)


def theme(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    shown = get_object_or_404(workspace.themes, pk=pk)
    if request.method == "POST":
        with problems_shown(request):
            given = EditSerializer(
                data={name: value or None for name, value in request.POST.items()}
            )
            given.is_valid(raise_exception=True)
            edits.edit_theme(shown, given.validated_data)
            messages.success(request, "Saved.")
        return redirect(shown)
    if shown.merged_into:
        return redirect(shown.merged_into)

    def content(selection: Selection) -> Context:
        breakdown = Breakdown(selection)
        subject, peers = breakdown.theme(shown), breakdown.tree.listed(shown.is_broad)
        return {
            "theme": shown,
            "subject": subject,
            "parent": breakdown.tree.parent_of(pk),
            "parts": [each for each in breakdown.themes() if each.parent_id == pk],
            "quotes": [quote.record for quote in breakdown.quotes([subject], 5)[pk]],
            "series": series.compute(selection.within("theme", pk)),
            "peers": sorted((each for each in peers if each != shown), key=str),
        }

    return pages.show(request, workspace, "theme", content)
