"""What a reader must know before trusting the headline."""

from dataclasses import dataclass

import numpy as np

from insights import scales
from insights.reports.omissions import SPAM
from insights.reports.scope import Part, Scope


@dataclass(frozen=True)
class Caveat:
    """A sentence, which may be about some records: "{label}: {their number}, {detail}."."""

    label: str
    part: Part | None = None
    detail: str = ""
    remedy: str = ""  # The address of the report without these records.


def spam(scope: Scope) -> Part:
    return scope.part(scope.unfolded.among(scope.noise[SPAM]), scope.size, {"only": SPAM})


def undated(scope: Scope) -> Part:
    """Counts the records that pass every other filter, but are in no period."""
    history = scope.history
    own = scope.fold(history.where(np.isnan(history.seconds) & scope.has_dates))
    url = scope.link({"dated": "no"}, dropped=["since", "until"])
    return Part(own.size, history.size, url)


def listed(scope: Scope, ignored_days: int) -> list[Caveat]:
    found = []
    if ignored_days:
        days = f"{ignored_days:,} days" if ignored_days > 1 else "day"
        found.append(Caveat(f"No record has a date, so this is of all time, not the last {days}."))
    if (part := spam(scope)).size > 0 and SPAM not in scope.groups.get("only", ""):
        remedy = scope.link({"without": SPAM}, page="overview")
        found.append(Caveat("Looks like spam", part, _effect_of_spam(scope), remedy))
    if (part := undated(scope)).size:
        found.append(Caveat("With no date", part, "left out of this period"))
    if scope.is_about_one_subject and scope.scores:
        found.append(
            Caveat(
                "Impact is within these records: a theme is set against the rest of them, "
                "and not against all feedback."
            )
        )
    return found


def _effect_of_spam(scope: Scope) -> str:
    rest = scope.fold(scope.unfolded.without(scope.noise[SPAM]))
    without = {score.scale: score for score in scales.scores(scope.scales, rest)}
    effects = [
        f"the {'NPS' if score.scale.is_nps else 'mean rating'} is {other} instead of {score}"
        for score in scope.scores
        if (other := without.get(score.scale)) and str(other) != str(score)
    ]
    counted = "counted in the totals and charts"
    return f"{counted}. Without spam, {' and '.join(effects)}" if effects else counted
