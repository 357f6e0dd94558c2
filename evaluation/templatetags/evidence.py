"""Template filters for costs and marks."""

from django import template

from search.registry import costs

register = template.Library()
register.filter("dollars", costs.format_cost)


@register.filter
def get_item(mapping: dict[int, bool], key: int) -> bool | None:
    return mapping.get(key)
