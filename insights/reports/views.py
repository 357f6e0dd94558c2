"""The first page of a workspace."""

from django.http import HttpRequest, HttpResponse

from insights import groups, pages
from insights.models import Run
from insights.pages import Context
from insights.trends import series
from insights.trends.subjects import Breakdown
from search.query.selection import Selection
from workspaces.views import workspace_or_404

SHOWN = 6


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    def content(selection: Selection) -> Context:
        breakdown = Breakdown(selection)
        themes = [
            each for each in breakdown.themes() if not getattr(each.group, "is_filler", False)
        ]
        alerts = groups.alerts_among(selection).filter(is_dismissed=False)
        return {
            "count": len(breakdown.facts.records),
            "series": series.compute(selection),
            "top": themes[:SHOWN],
            "rising": breakdown.rising(themes)[:SHOWN],
            "weeks": breakdown.weeks,
            "topics": breakdown.topics()[:SHOWN],
            "alerts": alerts[:SHOWN],
            "latest": [] if themes else selection.newest_first()[:SHOWN],
        }

    return pages.show(
        request, workspace_or_404(request, slug), "overview", content, Run.Kind.THEMES
    )
