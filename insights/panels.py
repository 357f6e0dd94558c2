"""What insights add to the search page and to a record's page."""

from django.http import HttpRequest

from insights import suggester
from insights.models import Tag
from insights.themes.tree import theme_of
from search.web.panels import Context, Panel


def _record_context(request: HttpRequest, page: Context) -> Context:
    workspace, record = page["workspace"], page["record"]
    suggestions = suggester.open_suggestions(workspace.feedback.filter(pk=record.pk))
    return {
        "theme": theme_of(record),
        "topics": workspace.topics.filter(tags__feedback=record, tags__likelihood__gte=Tag.MATCH),
        "suggestion": suggestions.filter(confidence__gte=suggester.CONFIDENT).first(),
    }


EXPLORE_MENU = Panel("insights/explore.html")
RECORD_FACTS = Panel("insights/record.html", _record_context)
