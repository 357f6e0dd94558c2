"""What is new, rising and falling: themes whose share differs between two periods."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.arrays import Ids, union
from feedback.extracts.facts import Facts
from insights.algorithms import shifts
from insights.models import Issue, Theme
from insights.quotes import Quote
from insights.reports.findings import Describer, Finding
from insights.reports.scope import Excerpt, Part, Scope
from insights.reports.spans import Span
from insights.trends.periods import local_date
from search.statements.tone import Tone

NEW, RISING, FALLING = "new", "rising", "falling"
# The latest days, and the number before them that they are held against.
LATEST = [(7, 56), (28, 84)]
# A day or two is held against a whole week, in which every weekday has its turn.
MIN_DAYS_BEFORE = 7
# A period with fewer records has no shares to speak of.
MIN_RECORDS = 10
ISSUES_READ = 50


class Window(NamedTuple):
    now: Span
    before: Span

    def __str__(self) -> str:
        return f"{self.now} against {self.before}"


@dataclass(frozen=True)
class Change:
    finding: Finding
    direction: str
    window: Window
    now: Part
    before: Part

    @property
    def name(self) -> str:
        """What it is in two words, such as "Rising complaint"."""
        is_plain = self.finding.tone in ("", Tone.NEUTRAL)
        return f"{self.direction.capitalize()} {'subject' if is_plain else self.finding.tone}"

    @property
    def mood(self) -> str:
        """Whether it is good or bad news, or neither."""
        if self.finding.tone not in (Tone.COMPLAINT, Tone.PRAISE):
            return "neither"
        is_more_blame = (self.finding.tone == Tone.COMPLAINT) == (self.direction != FALLING)
        return "bad" if is_more_blame else "good"

    @property
    def is_urgent(self) -> bool:
        return self.mood == "bad" and self.direction != FALLING

    @property
    def excess(self) -> float:
        """How many more records it has than its earlier share would give."""
        return self.now.size - self.before.share * self.now.total


@dataclass(frozen=True)
class NewSubject:
    """An emerging issue that no changed theme tells of."""

    id: int
    label: str
    part: Part
    span: Span
    quotes: list[Excerpt]
    records: Ids


class _Shift(NamedTuple):
    theme: Theme
    window: Window
    now: Ids
    now_total: int
    before: Ids
    before_total: int

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return len(self.now), self.now_total, len(self.before), self.before_total

    @property
    def is_rise(self) -> bool:
        return len(self.now) * self.before_total > len(self.before) * self.now_total


def previous(scope: Scope) -> Span | None:
    """Returns the period before the one that was asked for, if one was."""
    if not scope.period or not scope.selection.options.filters.since:
        return None
    return scope.period.before(scope.period.days)


def windows(scope: Scope) -> list[Window]:
    """Returns the pairs of periods to compare. Both of a pair have enough records."""
    if not (period := scope.period) or not (dated := Span.covering(scope.unfolded)):
        return []
    wanted, is_closed = [], bool(previous(scope))
    if is_closed:
        wanted.append(Window(period, period.before(max(period.days, MIN_DAYS_BEFORE))))
    for days, earlier in LATEST:
        if not is_closed or 2 * days <= period.days:
            latest = Span.ending(dated.until, days)
            wanted.append(Window(latest, latest.before(earlier)))
        elif len(wanted) == 1:
            # One short period before is too little to show a rise from a few records.
            wanted.append(Window(period, period.before(earlier)))
    return _usable(scope, wanted) or _usable(scope, _halves(dated, scope.unfolded))


def find(describer: Describer, themes: list[Theme], compared: list[Window]) -> list[Change]:
    """Returns one change a theme at most. Growing complaints come first, then the larger."""
    scope = describer.scope
    found = _beyond_chance(scope, themes, compared)
    stats = [scope.breakdown.theme(shift.theme) for shift in found]
    # The quotes of a rise are those of the records that made it.
    quotes = describer.quotes(
        [
            replace(own, facts=shift.window.now.of(own.facts)) if shift.is_rise else own
            for own, shift in zip(stats, found, strict=True)
        ]
    )
    changes = [
        _change(scope, shift, describer.finding(own, quotes[own.group.pk]))
        for own, shift in zip(stats, found, strict=True)
    ]
    return sorted(changes, key=lambda each: (not each.is_urgent, -abs(each.excess)))


def new_subjects(scope: Scope, compared: list[Window], changes: list[Change]) -> list[NewSubject]:
    """Returns the emerging issues of the periods compared, largest first."""
    risen = [each.finding.id for each in changes if each.direction != FALLING]
    told = [scope.breakdown.members.in_theme(pk) for pk in risen]
    start = min((window.now.start for window in compared), default=0)
    issues = scope.workspace.issues.order_by("-id")[:ISSUES_READ]
    links = Issue.records.through.objects.filter(issue__in=[issue.pk for issue in issues])
    pairs = np.array(links.values_list("issue", "feedback"), np.int64).reshape(-1, 2)
    found = []
    for issue in issues:
        own = scope.unfolded.among(np.sort(pairs[pairs[:, 0] == issue.pk, 1]))
        span = Span.covering(own)
        if span and span.end > start and 2 * own.without(*told).size > own.size:
            found.append((issue, own, span))
    examples = scope.workspace.feedback.in_bulk([int(own.records[-1]) for _, own, _ in found])
    subjects = [
        NewSubject(
            issue.pk,
            scope.words(issue.label),
            scope.part(own, scope.size, {"issue": str(issue.pk)}),
            span,
            [scope.excerpt(Quote(record, 0, len(record.full_text)))],
            own.records,
        )
        for issue, own, span in found
        if (record := examples.get(int(own.records[-1])))
    ]
    return sorted(subjects, key=lambda each: -each.part.size)


def _usable(scope: Scope, wanted: list[Window]) -> list[Window]:
    """Drops the pairs with too few records, and days from before there was any feedback."""
    if not (known := Span.covering(scope.history)):
        return []
    return [
        Window(now, Span(max(before.since, known.since), before.until))
        for now, before in wanted
        if min(len(span.times(scope.history)) for span in (now, before)) >= MIN_RECORDS
    ]


def _halves(dated: Span, facts: Facts) -> list[Window]:
    """Sets the later records against the earlier, for feedback that is sparse or brief."""
    later = Span(local_date(float(np.median(dated.times(facts)))), dated.until)
    if later.days == dated.days:
        later = Span.ending(dated.until, dated.days - 1)
    return [Window(later, later.before(dated.days - later.days))] if later.days else []


def _beyond_chance(scope: Scope, themes: list[Theme], compared: list[Window]) -> list[_Shift]:
    if not compared:
        return []
    history, candidates = scope.fold(scope.history), []
    whole = Span(min(w.before.since for w in compared), max(w.now.until for w in compared))
    recent = whole.of(history)
    members = [recent.among(scope.breakdown.members.in_theme(theme.pk)) for theme in themes]
    for window in compared:
        totals = [len(span.times(history)) for span in window]
        for theme, own in zip(themes, members, strict=True):
            now, before = (span.of(own).records for span in window)
            candidates.append(_Shift(theme, window, now, totals[0], before, totals[1]))
    real: list[_Shift] = []
    for place in shifts.discoveries([each.counts for each in candidates]):
        if _stands_alone(candidates[place], real):
            real.append(candidates[place])
    if compared[0].now == scope.period:
        # The period before has the first word. Against a longer past, a surge that is over would
        # go on being a fall for weeks.
        first = [shift for shift in real if shift.window == compared[0]]
        real = first + [shift for shift in real if shift.is_rise]
    return list({shift.theme.pk: shift for shift in reversed(real)}.values())


def _stands_alone(shift: _Shift, surer: list[_Shift]) -> bool:
    """Tells whether a shift holds without the records of surer ones in the other direction.

    A surge of one theme lowers the share of every other, and its end raises them.
    """
    others = [s for s in surer if s.window == shift.window and s.is_rise != shift.is_rise]
    if not others:
        return True
    now = np.setdiff1d(union(each.now for each in others), shift.now, assume_unique=True)
    before = np.setdiff1d(union(each.before for each in others), shift.before, assume_unique=True)
    rest = shift._replace(
        now_total=shift.now_total - len(now), before_total=shift.before_total - len(before)
    )
    is_clear = shifts.p_values(*rest.counts) < shifts.FALSE_DISCOVERIES
    return bool(is_clear) and rest.is_rise == shift.is_rise


def _change(scope: Scope, shift: _Shift, finding: Finding) -> Change:
    own = scope.history.among(scope.breakdown.members.in_theme(finding.id))
    now, before = (
        scope.part(span.of(own), total, span.filters | {"theme": str(finding.id)})
        for span, total in zip(shift.window, [shift.now_total, shift.before_total], strict=True)
    )
    is_new = not (own.seconds < shift.window.now.start).any()
    finding.direction = (NEW if is_new else RISING) if shift.is_rise else FALLING
    return Change(finding, finding.direction, shift.window, now, before)
