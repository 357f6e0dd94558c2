"""The buttons that mark a search result as relevant or not."""

from typing import cast

from django.http import HttpRequest

from evaluation import marks
from search.web.panels import Context, Panel
from workspaces.models import Role, User


def _marks_context(request: HttpRequest, page: Context) -> Context:
    workspace, query = page["workspace"], page["q"]
    if query and cast(User, request.user).has_role(workspace, Role.EDITOR):
        return {"marks": marks.for_query(workspace, query)}
    return {}


MARK_BUTTONS = Panel("evaluation/mark.html", _marks_context)
