"""A selection's search and filters, in words."""

from feedback.filters import FILTERS, GROUPINGS
from search.query.selection import Selection


def of_field(name: str) -> str:
    """Returns the name of a user's own field as words: "app version" for app_version."""
    return name.replace("_", " ").strip() or name


def without_dates(selection: Selection) -> list[str]:
    """Returns a phrase for the search and for each filter but the dates, such as "Source: app"."""
    filters = selection.options.filters
    names = [f"Search: {selection.text}"] if selection.text else []
    for name, each in FILTERS.items():
        if name not in ("since", "until") and (value := getattr(filters, name)) is not None:
            names.append(f"{each.label}: {f'{value:g}' if isinstance(value, float) else value}")
    names += [f"{of_field(name)}: {value}" for name, value in filters.metadata.items()]
    for name, values in filters.groups.items():
        names += [GROUPINGS[name].describe(selection.workspace.pk, v) for v in values.split(",")]
    return names
