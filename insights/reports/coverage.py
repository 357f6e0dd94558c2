"""What the listed themes leave out, as a filter, so that the number opens its records."""

import numpy as np
from django.db.models import Q

from core import ids
from feedback.filter_types import Grouping
from insights.facts import Facts
from insights.models import Theme
from insights.reports import omissions
from insights.reports.scope import Scope
from insights.themes import membership
from insights.themes.tree import Sources, Tree
from search.statements.filters import NAMES, has_statement
from search.statements.tone import TONES, Tone

NAME = "unnamed"


def named(tree: Tree) -> list[Theme]:
    """Returns the themes that a report can list: fine ones, neither hidden nor set aside."""
    return [t for t in tree.listed(broad=False) if not t.aside and not tree.is_hidden(t.pk)]


def unnamed(scope: Scope, tone: Tone) -> Facts:
    """Returns the unfolded facts of the records that the filter finds."""
    own, breakdown = scope.with_tone(tone), scope.breakdown
    members = [breakdown.members.in_theme(t.pk) for t in named(breakdown.tree) if t.tone == tone]
    is_named = np.isin(own.records, np.concatenate([ids.NONE, *members]))
    return own.where(~is_named)


def _condition(workspace_id: int, tone: str) -> Q:
    tree = Tree(workspace_id)
    sources = [tree.sources(theme.pk) for theme in named(tree) if theme.tone == tone]
    themes = [pk for each in sources for pk in each.themes]
    is_named = membership.in_any(Sources(themes, [pk for each in sources for pk in each.topics]))
    is_noise = [omissions.noise(workspace_id, kind) for kind in omissions.NOISE]
    return ~Q(is_named, *is_noise, _connector=Q.OR) & has_statement(workspace_id, tone)


UNNAMED = Grouping(
    "A tone: records with a statement of that tone, but in none of the report's themes for it. "
    "Spam and non-answers are left out.",
    f"({'|'.join(TONES)})",
    _condition,
    lambda _, tone: f"{NAMES[tone]} with no named theme",
)
