"""The figures at the top of a report: how much feedback, how it rates, and in what tones."""

from dataclasses import dataclass
from typing import NamedTuple

from feedback.extracts.facts import Facts
from insights.reports import changes
from insights.reports.scope import Part, Scope
from insights.reports.spans import Span
from insights.scales import Scale, Score
from search.statements.tone import Tone


class Rating(NamedTuple):
    score: Score
    before: Score | None  # That of the period before.
    url: str  # Of the rated records. Empty if no filter finds just these.
    sources: list[str]  # Named only where a workspace has several scales.

    @property
    def difference(self) -> str:
        return self.score.scale.signed(self.score.value - self.before.value) if self.before else ""


@dataclass(frozen=True)
class Headline:
    records: Part
    previous: Span | None
    records_before: Part | None
    ratings: list[Rating]
    # The records that have a statement of each tone.
    tones: dict[str, Part]


def of(scope: Scope) -> Headline:
    span = changes.previous(scope)
    before = scope.fold(span.of(scope.history)) if span else None
    size_before = before.size if before else 0
    return Headline(
        records=Part(scope.size, scope.size, scope.link({})),
        previous=span,
        records_before=Part(size_before, size_before, scope.link(span.filters))
        if span and size_before
        else None,
        ratings=[_rating(scope, score, before) for score in scope.scores],
        tones=_tones(scope),
    )


def _tones(scope: Scope) -> dict[str, Part]:
    # In a search, a tone is that of the matching statement, and so no part of the same records.
    if scope.selection.text or "tone" in scope.selection.options.filters.groups:
        return {}
    found = {
        tone.value: scope.part(
            scope.with_tone(tone), scope.size, {"tone": tone} | scope.without_noise
        )
        for tone in (Tone.COMPLAINT, Tone.PRAISE)
    }
    return found if any(part.size for part in found.values()) else {}


def _rating(scope: Scope, score: Score, before: Facts | None) -> Rating:
    scale = score.scale
    sources = scale.sources if len(scope.scores) > 1 else []
    return Rating(
        score,
        scale.score(before) if before else None,
        _link(scope, scale),
        [scope.words(source) or "no source" for source in sources],
    )


def _link(scope: Scope, scale: Scale) -> str:
    options = scope.selection.options
    if options.collapse:  # Other records would stand for their duplicates.
        return ""
    filters = {"rating_min": f"{scale.lowest:.15g}"} if options.filters.rating_min is None else {}
    if len(scope.scores) == 1:
        return scope.link(filters)
    has_one_source = len(scale.sources) == 1 and scale.sources[0]
    return scope.link(filters | {"source": scale.sources[0]}) if has_one_source else ""
