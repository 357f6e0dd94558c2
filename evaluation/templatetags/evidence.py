from django import template

from evaluation import marks
from search.registry import costs
from workspaces.models import Workspace

register = template.Library()
register.filter("dollars", costs.in_words)


@register.simple_tag
def marks_of(workspace: Workspace, query: str) -> dict[int, bool]:
    return marks.of(workspace, query)


@register.filter
def at(mapping: dict[int, bool], key: int) -> bool | None:
    return mapping.get(key)
