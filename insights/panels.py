"""What insights add to the search page and to a record's page."""

from django.http import HttpRequest

from insights import suggester
from insights.models import Tag
from insights.themes import membership
from insights.themes.tree import Tree
from search.web.panels import Context, Panel


def _record_context(request: HttpRequest, page: Context) -> Context:
    workspace, record = page["workspace"], page["record"]
    tree = Tree(workspace.pk)
    suggestions = suggester.open_suggestions(workspace.feedback.filter(pk=record.pk))
    return {
        "themes": membership.themes_by_record(tree, [record.pk]).get(record.pk),
        "statement_themes": membership.themes_by_start(tree, record.pk),
        "topics": workspace.topics.filter(
            tags__feedback=record, tags__likelihood__gte=Tag.MATCH, theme=None
        ),
        "suggestion": suggestions.filter(confidence__gte=suggester.CONFIDENT).first(),
    }


EXPLORE_MENU = Panel("insights/explore.html")
RECORD_FACTS = Panel("insights/record.html", _record_context)
STATEMENT_THEME = Panel("insights/statement.html")
