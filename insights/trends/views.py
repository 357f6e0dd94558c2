"""The pages for trends and comparisons."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse, QueryDict

from insights import groups, pages
from insights.pages import Context
from insights.trends import differences, series
from insights.trends.periods import STEPS
from insights.trends.serializers import side_serializer
from insights.trends.subjects import Breakdown
from search.query.selection import Selection
from search.web import pages as search_pages
from workspaces.views import workspace_or_404

SEGMENTS = ["since", "until", "source", "category", "language", "rating_min", "rating_max"]
DAYS_COMPARED = 28


def trends(request: HttpRequest, slug: str) -> HttpResponse:
    def content(selection: Selection) -> Context:
        interval, breakdown = request.GET.get("interval", ""), Breakdown(selection)
        return {
            "series": series.compute(selection, interval if interval in STEPS else ""),
            "intervals": list(STEPS),
            "weeks": breakdown.weeks,
            "spikes": breakdown.spiking(breakdown.watched()),
            "issues": groups.issues_among(selection.workspace, selection.records())[:20],
        }

    return pages.show(request, workspace_or_404(request, slug), "trends", content)


def compare(request: HttpRequest, slug: str) -> HttpResponse:
    def content(selection: Selection) -> Context:
        query = _with_default_sides(search_pages.as_api_query(request.GET), selection)
        sides, selections = [], []
        for name in "ab":
            given = {n: str(query[f"{name}.{n}"]) for n in SEGMENTS if query.get(f"{name}.{n}")}
            link = QueryDict(mutable=True)
            link.update(given)
            sides.append({"name": name, "given": given, "link": link.urlencode()})
            if (own := side_serializer(query, name)).is_valid():
                selections.append(own.selection(selection.workspace))
        if len(selections) < 2:
            return {"sides": sides, "errors": ["Check the dates and ratings of both sides."]}
        is_asked = sides[0]["given"] != sides[1]["given"]
        return {
            "sides": sides,
            "comparison": differences.compare(*selections) if is_asked else None,
        }

    return pages.show(request, workspace_or_404(request, slug), "compare", content)


def _with_default_sides(query: QueryDict, selection: Selection) -> QueryDict:
    """Fills in the last four weeks that have feedback, and the four before them."""
    if not any(name.startswith(("a.", "b.")) for name in query) and (
        weeks := Breakdown(selection).weeks
    ):
        for name, back in [("a", 2), ("b", 1)]:
            start = weeks.starts[-1] - timedelta(back * DAYS_COMPARED)
            query[f"{name}.since"] = str(start)
            query[f"{name}.until"] = str(start + timedelta(DAYS_COMPARED - 1))
    return query
