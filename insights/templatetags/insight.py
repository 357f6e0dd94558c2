from typing import Any

from django import template

from feedback.models import Feedback
from insights import charts, suggester
from insights.models import Tag, Topic
from insights.themes.tree import theme_of

register = template.Library()
register.filter("sparkline", charts.sparkline)
register.filter("bars", charts.bars)


@register.filter
def entry(given: dict[str, str], name: str) -> str:
    return given.get(name, "")


@register.filter
def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


@register.inclusion_tag("insights/record.html")
def insights_of(record: Feedback) -> dict[str, Any]:
    suggestions = suggester.open_among(Feedback.objects.filter(pk=record.pk))
    return {
        "theme": theme_of(record),
        "topics": Topic.objects.filter(tags__feedback=record, tags__likelihood__gte=Tag.MATCH),
        "suggestion": suggestions.filter(confidence__gte=suggester.CONFIDENT).first(),
    }
