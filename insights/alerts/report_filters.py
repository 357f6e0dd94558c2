"""The filters that are saved with a scheduled report."""

import re
from collections.abc import Mapping

from django.http import QueryDict

from feedback.filters import GROUPINGS
from feedback.metadata import METADATA
from insights.serializers import SelectionSerializer
from search.web import pages
from workspaces.models import Workspace


def is_savable(name: str) -> bool:
    """Tells whether a parameter is one of search's filters. Each report sets its own dates."""
    is_filter = name in SelectionSerializer().fields or name.startswith(METADATA)
    return is_filter and name.isprintable() and name not in ("since", "until")


def from_page(url: QueryDict) -> dict[str, str]:
    """Returns the filters in a page's address, as the API takes them, without defaults."""
    query = SelectionSerializer.from_query(pages.as_api_query(url))
    defaults = {name: field.default for name, field in query.fields.items()} | {"tone": "auto"}
    given = query.initial_data.items()
    return {name: each for name, each in given if is_savable(name) and each != defaults.get(name)}


def names(workspace: Workspace, parameters: Mapping[str, str]) -> list[str]:
    """Returns the filters in words."""
    found = []
    for name, value in parameters.items():
        if (group := GROUPINGS.get(name)) and re.fullmatch(group.parameter_pattern, value):
            found += [group.describe(workspace.pk, each) for each in value.split(",")]
        else:
            label = pages.LABELS.get(name) or name.removeprefix(METADATA).replace("_", " ")
            found.append(f"{label}: {value}")
    return list(filter(None, found))
