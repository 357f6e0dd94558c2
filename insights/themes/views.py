"""The pages for themes."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.api import validated
from core.forms import problems_shown
from insights import pages, runs
from insights.models import Run, Theme
from insights.pages import Context
from insights.themes import edits, listing, membership, shaping
from insights.themes.serializers import EditSerializer, MoveSerializer, NewThemeSerializer
from insights.themes.tree import Tree
from insights.topics.views import follow_context
from insights.trends import series
from insights.trends.subjects import Breakdown
from jobs.submissions import once
from search.query.selection import Selection
from search.statements import corrections
from search.statements.filters import NAMES
from workspaces.models import Role
from workspaces.views import workspace_or_404, workspace_to_change

QUOTES = 6


@once
def themes(request: HttpRequest, slug: str) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    if "description" in request.POST:
        with problems_shown(request):
            given = validated(NewThemeSerializer(data=request.POST.dict()))
            return redirect(shaping.add(workspace, **given))
    elif request.method == "POST":
        runs.request(workspace, Run.Kind.THEMES)
    if request.method == "POST":
        return redirect(request.get_full_path())

    def content(selection: Selection) -> Context:
        return listing.sections(Breakdown(selection), request.GET.get("show", ""))

    return pages.show(request, workspace, "themes", content, Run.Kind.THEMES)


@once
def theme(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_to_change(request, slug)
    shown = get_object_or_404(workspace.themes, pk=pk)
    if request.method == "POST":
        with problems_shown(request):
            return _change(request, shown)
        return redirect(shown)
    if shown.merged_into:
        return redirect(shown.merged_into)

    def content(selection: Selection) -> Context:
        breakdown = Breakdown(selection)
        subject, topic = breakdown.theme(shown), workspace.topics.filter(theme=shown).first()
        return (follow_context(topic) if topic else {}) | {
            "theme": shown,
            "subject": subject,
            "parent": breakdown.tree.parent_of(pk),
            "parts": [s for s in breakdown.themes() if s.parent_id == pk] if shown.is_broad else [],
            "quotes": breakdown.quotes([subject], QUOTES)[pk],
            "series": series.compute(selection.within("theme", pk)),
            "choices": listing.choices(breakdown.tree, shown.is_broad, but=shown),
            "tone_name": NAMES.get(shown.tone),
        }

    is_finding = workspace.runs.unfinished().filter(kind=Run.Kind.THEMES).exists()
    return pages.show(request, workspace, "theme", content, Run.Kind.THEMES if is_finding else None)


def _change(request: HttpRequest, shown: Theme) -> HttpResponse:
    if "split" in request.POST:
        new = shaping.split(shown)
        messages.success(request, f"This was split off “{shown}”. Merge the two to undo that.")
        return redirect(new)
    data = {name: value or None for name, value in request.POST.items()}
    edits.edit_theme(shown, validated(EditSerializer(data=data)))
    messages.success(request, "Saved.")
    return redirect(shown)


def move(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    workspace = workspace_or_404(request, slug, Role.EDITOR)
    record = get_object_or_404(workspace.feedback, pk=pk)
    asked = request.GET.get("start", "0")
    tree, start = Tree(workspace.pk), int(asked[:9]) if asked.isdecimal() else -1
    current = membership.themes_by_start(tree, record.pk).get(start)
    if request.method == "POST":
        with problems_shown(request):
            data = {"start": start, "theme": request.POST.get("theme") or None}
            shaping.move(record, start, validated(MoveSerializer(data=data))["theme"])
            messages.success(request, "Moved. It stays there when the themes are found again.")
        if current and request.GET.get("from") == "theme":
            return redirect(current)
        return redirect(f"{record.get_absolute_url()}#statements")
    if not (said := [each for each in corrections.statement_tones(record) if each.start == start]):
        raise Http404
    context = {"workspace": workspace, "record": record, "statement": said[0], "current": current}
    return render(request, "insights/move.html", context | {"choices": listing.choices(tree)})
