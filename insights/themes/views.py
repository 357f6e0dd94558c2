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
from insights.trends.subjects import Survey
from search.query.selection import Selection
from workspaces.views import workspace_to_change


def themes(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if request.method == "POST":
        runs.request(workspace, Run.Kind.THEMES)
        return redirect(request.get_full_path())

    def content(selection: Selection) -> Context:
        survey = Survey(selection)
        fine = survey.themes()
        quotes = survey.quotes(fine, 1)
        rows = [(each, quotes[each.of.pk]) for each in fine]
        families = [
            (broad, [row for row in rows if row[0].parent_id == (broad and broad.of.pk)])
            for broad in [*survey.themes(broad=True), None]
        ]
        return {
            "families": [family for family in families if family[1]],
            "unplaced": int((survey.facts.themes == 0).sum()),
            "hidden": [theme for theme in survey.tree.themes.values() if theme.is_hidden],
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
        survey = Survey(selection)
        subject, peers = survey.theme(shown), survey.tree.listed(shown.is_broad)
        return {
            "theme": shown,
            "subject": subject,
            "parent": survey.tree.parent_of(pk),
            "parts": [each for each in survey.themes() if each.parent_id == pk],
            "quotes": survey.quotes([subject], 5)[pk],
            "series": series.of(selection.within("theme", pk)),
            "peers": sorted((each for each in peers if each != shown), key=str),
        }

    return pages.show(request, workspace, "theme", content)
