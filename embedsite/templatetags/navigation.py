from django import template
from django.urls import reverse

from workspaces.models import Role

register = template.Library()

# Each section's label and first page, who sees it, and how its pages' paths begin.
SECTIONS = [
    ("Report", "overview", Role.VIEWER, [""]),
    ("Search", "search", Role.VIEWER, ["search", "feedback", "bulk", "failures", "pictures"]),
    ("Themes", "themes", Role.VIEWER, ["themes", "map", "suggestions"]),
    ("Followed", "topics", Role.VIEWER, ["topics"]),
    ("Trends", "trends", Role.VIEWER, ["trends", "alerts"]),
    ("Add feedback", "add", Role.EDITOR, ["add", "imports"]),
    ("Models", "models", Role.ADMIN, ["models", "comparisons", "inspect", "training"]),
    ("Privacy", "privacy", Role.ADMIN, ["privacy"]),
]


@register.simple_tag(takes_context=True)
def sections(context: template.Context) -> list[tuple[str, str, bool]]:
    request, workspace = context["request"], context["workspace"]
    here = request.path.split("/")[3]
    return [
        (label, reverse(name, args=[workspace.slug]), here in paths)
        for label, name, role, paths in SECTIONS
        if role == Role.VIEWER or request.user.has_role(workspace, role)
    ]
