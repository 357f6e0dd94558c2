"""Template filters for charts and shares."""

from django import template

from insights import charts

register = template.Library()
register.filter("sparkline", charts.sparkline)
register.filter("bars", charts.bars)


@register.filter
def entry(given: dict[str, str], name: str) -> str:
    return given.get(name, "")


@register.filter
def percent(share: float | None) -> str:
    if share is None:
        return ""
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
