"""Template filters and tags for charts and shares."""

from collections.abc import Mapping
from typing import Any

from django import template
from django.http import QueryDict
from django.template import Context
from django.urls import reverse

from feedback.filters import FILTERS
from feedback.metadata import METADATA
from insights import charts, scales
from insights.alerts import summaries
from insights.trends.series import Series

register = template.Library()
register.filter("sparkline", charts.sparkline)
register.filter("chart", charts.lay_out)
register.filter("through", charts.days_name)
register.filter("period_name", charts.period_name)
register.filter("signed", scales.signed)
register.filter("summary", summaries.of)


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return ""
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


@register.filter
def length_of(percentage: float) -> str:
    """Writes a percentage as an SVG length."""
    return f"{percentage:.2f}%"


@register.simple_tag(takes_context=True)
def whole_url(context: Context, series: Series, bounds: str) -> str:
    """Returns the address of the records that a series has its share of, within `bounds`."""
    query = QueryDict(context.get("kept") or "", mutable=True)
    for name in list(query):
        is_filter = name in FILTERS or name.startswith(METADATA) or name in ("field", "value")
        if not (is_filter and series.timeline.whole_is_filtered):
            del query[name]
    return _search_url(context, query, bounds)


@register.simple_tag(takes_context=True)
def records_url(context: Context, bounds: str) -> str:
    """Returns the address of the page's records, with `bounds` in place of its own such filters.

    It reads `kept`, `group` with `group_id`, and `site` from the context.
    """
    query = QueryDict(context.get("kept") or "", mutable=True)
    if group := context.get("group"):
        query.appendlist(group, str(context["group_id"]))
    return _search_url(context, query, bounds)


def _search_url(context: Context, query: QueryDict, bounds: str) -> str:
    for name, values in QueryDict(bounds).lists():
        query.setlist(name, values)
    path = reverse("search", args=[context["workspace"].slug])
    return f"{context.get('site') or ''}{path}?{query.urlencode()}"


@register.filter
def entry(mapping: Mapping[Any, Any], key: Any) -> Any:
    return mapping.get(key)
