"""What the listed themes leave out, as a filter, so that the number opens its records."""

from feedback.extracts.facts import Facts
from feedback.filter_types import Grouping
from insights.reports import omissions
from insights.themes.membership import Members
from search.statements.filters import NAMES, with_statement
from search.statements.tone import TONES

NAME = "unnamed"


def unnamed(facts: Facts, tone: str, members: Members | None = None) -> Facts:
    """Returns those of the records that have a statement of a tone, but in no theme for it."""
    members = members or Members(facts.workspace_id)
    named = [members.in_theme(theme.pk) for theme in members.tree.named() if theme.tone == tone]
    noise = [omissions.noise(members, kind) for kind in omissions.NOISE]
    return with_statement(facts, tone).without(*named, *noise)


UNNAMED = Grouping(
    "A tone: records with a statement of that tone, but in none of the report's themes for it. "
    "Spam and non-answers are left out.",
    f"({'|'.join(TONES)})",
    unnamed,
    lambda _, tone: f"{NAMES[tone]} with no named theme",
)
