"""What the page that compares two periods or segments shows for a URL."""

from typing import Any

from django.http import QueryDict
from django.utils import timezone

from feedback.filters import Filters
from insights import charts, filter_names
from insights.pages import kept_filters
from insights.trends import differences, sides
from insights.trends.sides import Side
from search.query.selection import Selection
from search.web import pages
from workspaces.models import Workspace


def context(workspace: Workspace, url: QueryDict) -> dict[str, Any]:
    """Returns both sides' forms and their comparison. Sides that are alike get a period each.

    Those periods are never put in the form, where they would outlast a choice of segments.
    """
    a, b = both = sides.read(url)
    forms = {"forms": [pages.form(workspace, side.own) | {"name": side.name} for side in both]}
    if errors := [error for side in both for error in _errors(side)]:
        return forms | {"errors": errors}
    if a.query == b.query and not sides.split_in_time(a, b, _selection(workspace, a)):
        return forms
    selections = [_selection(workspace, side) for side in both]
    return forms | {
        "comparison": differences.compare(*selections),
        "sides": [
            {"name": side.name, "kept": kept_filters(side.query), "about": _describe(own, other)}
            for side, own, other in zip(both, selections, selections[::-1], strict=True)
        ],
        "same_dates": _without_own_dates(url) if _is_confounded(a, b) else "",
    }


def _selection(workspace: Workspace, side: Side) -> Selection:
    return side.serializer().selection(workspace)


def _errors(side: Side) -> list[str]:
    if (query := side.serializer()).is_valid():
        return []
    if Side(side.name, side.own, side.own).serializer().is_valid():
        return [f"{side.name.upper()} lies outside the range in the filters. Change either."]
    return [f"{side.name.upper()}. {error}" for error in pages.errors(query)]


def _is_confounded(a: Side, b: Side) -> bool:
    return a.dates != b.dates and a.segment != b.segment


def _without_own_dates(url: QueryDict) -> str:
    rest = url.copy()
    for name in [f"{side}.{date}" for side in sides.NAMES for date in sides.DATES]:
        rest.pop(name, None)
    return rest.urlencode()


def _describe(own: Selection, other: Selection) -> list[str]:
    """Says what sets a side apart from the other, and then its dates."""
    names, others = map(filter_names.without_dates, [own, other])
    return [*(name for name in names if name not in others), _dates(own.options.filters)]


def _dates(filters: Filters) -> str:
    first, last = (each and timezone.localdate(each) for each in [filters.since, filters.until])
    if first and last:
        return charts.days_name(first, last)
    if day := first or last:
        return f"{'From' if first else 'Up to'} {charts.days_name(day, day)}"
    return "All dates"
