"""Arranges themes for their page, and for lists to choose from."""

from typing import Any

from insights.models import Theme
from insights.themes.tree import Tree
from insights.trends.subjects import Breakdown, GroupStats
from search.statements.tone import Tone

ASIDE = "aside"
# A theme has no tone after an upgrade, until its records are split and the themes found again.
SECTIONS = {
    Tone.COMPLAINT: "Complaints",
    Tone.PRAISE: "Praise",
    Tone.REQUEST: "Requests",
    Tone.NEUTRAL: "Questions and remarks",
    "": "Of any tone",
    ASIDE: "Set aside",
}


def sections(breakdown: Breakdown, wanted: str) -> dict[str, Any]:
    """Returns the sections that have themes, and the families of the one that is shown."""
    by_section: dict[str, list[GroupStats]] = {key: [] for key in SECTIONS}
    for each in breakdown.themes():
        by_section[_section(breakdown.tree.themes[each.group.pk])].append(each)
    keys = [key for key, own in by_section.items() if own]
    shown = wanted if wanted and wanted in keys else next(iter(keys), "")
    quotes = breakdown.quotes(by_section[shown], 1)
    rows = [(each, quotes[each.group.pk]) for each in by_section[shown]]
    families: list[tuple[GroupStats | None, list[Any]]] = []
    for broad in [*breakdown.themes(broad=True), None]:
        own = [row for row in rows if row[0].parent_id == (broad and broad.group.pk)]
        # A family of one needs no heading, unless a person has named it.
        if broad and own and (len(own) > 1 or breakdown.tree.themes[broad.group.pk].given_label):
            families.append((broad, own))
        elif families and not families[-1][0]:
            families[-1][1].extend(own)
        elif own:
            families.append((None, own))
    return {
        "theme_sections": [(key, SECTIONS[key]) for key in keys],
        "section": shown,
        "families": families,
        "hidden_themes": [theme for theme in breakdown.tree.themes.values() if theme.is_hidden],
    }


def choices(tree: Tree, broad: bool = False, but: Theme | None = None) -> list[Any]:
    """Returns each section's name with its themes, in the order of their labels."""
    themes = sorted(
        (t for t in tree.listed(broad) if t != but and not tree.is_hidden(t.pk)), key=str
    )
    found = [(name, [t for t in themes if _section(t) == key]) for key, name in SECTIONS.items()]
    return [each for each in found if each[1]]


def _section(theme: Theme) -> str:
    return ASIDE if theme.aside else theme.tone
