"""Looks at the latest feedback for spikes and emerging issues, and makes one event of each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from core import ids
from core.arrays import Ids
from core.database import writing
from insights import runs
from insights.alerts import announcer, outbox, windows
from insights.alerts.announcer import Sighting
from insights.alerts.neighbourhoods import Crowd, Sample
from insights.alerts.windows import Window
from insights.algorithms import anomalies
from insights.algorithms.phrases import NO_LABEL
from insights.labels import phrase_checker, prune
from insights.models import Alert, Issue, Run, Theme, Topic
from insights.themes import membership
from insights.trends.subjects import Breakdown, GroupStats
from jobs.models import State
from search.index.spaces import Space
from workspaces.models import Workspace

# A theme's own test is this much stricter than a topic's, since neighbourhoods cover it too.
THEME_STRICTNESS = 4
# A known theme names a crowd if it has this share of its statements, or of its records.
NAMING_STATEMENTS, NAMING_RECORDS = 0.4, 0.8
# From these cosines, two sets of records are about related things, and about the same.
ALIKE, SAME = 0.4, 0.7
# A lesser view of an event adds its records only if no more than this share would be usual.
MAX_USUAL = 0.25
MOST = 0.6


@dataclass(frozen=True)
class Finding:
    """A surge as one test sees it. With no subject, it is an emerging issue."""

    subject: Theme | Topic | None
    records: Ids
    expected: float
    p_value: float
    among: Ids  # Its window's recent records.
    crowd: Crowd | None = None
    label: str = NO_LABEL


def run(job: Run, space: Space) -> None:
    workspace = job.workspace
    breakdown = Breakdown.for_workspace(workspace)
    batches = windows.last_batches(workspace)
    latest = windows.latest(workspace, breakdown.facts, batches)
    job.advance(total=len(latest) + 1)
    events: list[Finding] = []
    if latest:
        sample, watched = Sample(space, breakdown.facts.records, latest), breakdown.watched()
        found: list[Finding] = []
        for done, window in enumerate(latest, 1):
            view = _View(breakdown, watched, window, sample)
            found += [*view.spikes(), *filter(None, map(view.named, sample.crowds(window)))]
            job.advance(done=done)
        events = [_labelled(workspace, each, sample) for each in _joined(found, sample, batches)]
    issues_before = workspace.issues.count()
    # At once, so that no message leaves before its event is whole.
    with writing(workspace.pk):
        for event in events:
            _announce(workspace, event)
        outbox.release(workspace)
    if workspace.issues.count() > issues_before:
        _ask_for_themes(workspace, space)


def _ask_for_themes(workspace: Workspace, space: Space) -> None:
    """Has a new issue made a theme, unless the themes were found from this very feedback."""
    last = runs.last(workspace, Run.Kind.THEMES)
    if last and last.state == State.DONE and last.turnover != space.turnover:
        runs.request(workspace, Run.Kind.THEMES)


class _View:
    """The watched themes and topics within one window."""

    def __init__(
        self, breakdown: Breakdown, watched: list[GroupStats], window: Window, sample: Sample
    ) -> None:
        self.breakdown, self.watched, self.window, self.sample = breakdown, watched, window, sample
        self.totals = window.counts()
        places = [breakdown.facts.places(s.facts.records) for s in watched]
        counts = [window.counts(each) for each in places]
        self.counts = np.array(counts, np.int64).reshape(-1, len(self.totals))
        is_recent = window.is_recent
        self.among = breakdown.facts.records[is_recent]
        self.recent = [breakdown.facts.records[each[is_recent[each]]] for each in places]
        self.is_known = self.counts[:, :-1].sum(axis=1) >= anomalies.LEAST_RECORDS
        themes = [s.group.pk if isinstance(s.group, Theme) else s.group.theme_id for s in watched]
        self.rows = {theme: row for row, theme in enumerate(themes) if theme}

    def spikes(self) -> Iterator[Finding]:
        p_values = anomalies.spike_p_values(self.counts, self.totals)
        bar = anomalies.FALSE_SPIKES / max(len(self.watched), 1) / self.window.strictness
        for row, subject in enumerate(self.watched):
            if subject.kind == "topic":
                stands_out = p_values[row] < bar
            else:  # One with no past was made of these very records, and proves nothing.
                stands_out = p_values[row] < bar / THEME_STRICTNESS and self.is_known[row]
            if stands_out:
                expected = float(
                    self.counts[row, :-1].sum() / self.totals[:-1].sum() * self.totals[-1]
                )
                yield Finding(subject.group, self.recent[row], expected, p_values[row], self.among)

    def named(self, crowd: Crowd) -> Finding | None:
        """Returns the crowd as a spike of a known theme, as an issue, or as nothing to tell of."""
        themes, size = self._themes(crowd), len(crowd.statements.records)
        tree = self.breakdown.tree
        muted = sum(n for t, n in themes.items() if t.is_filler or tree.is_hidden(t.pk))
        if 2 * muted >= size:
            return None
        row = self._known_row(crowd, themes)
        if row is not None and crowd.surge.earlier < size and self._is_unlike(crowd, row):
            row = None
        subject = None if row is None else self.watched[row].group
        return Finding(
            subject, crowd.records, crowd.surge.expected, crowd.surge.p_value, self.among, crowd
        )

    def _is_unlike(self, crowd: Crowd, row: int) -> bool:
        """Tells whether the crowd is in this theme only for want of a better one."""
        earlier = np.setdiff1d(self.watched[row].facts.records, self.recent[row])
        # A refresh makes a theme of a new subject, and a few stray old statements join it.
        size = len(crowd.records)
        may_be_own = 4 * crowd.surge.earlier <= size and len(earlier) <= 2 * size
        return self.sample.likeness(crowd.records, earlier) < (SAME if may_be_own else ALIKE)

    def _themes(self, crowd: Crowd) -> Counter[Theme]:
        own = set(zip(crowd.statements.records, crowd.statements.starts, strict=True))
        placed = membership.statements(self.breakdown.tree, crowd.statements.records.tolist())
        themes = {(pk, start): theme for pk, start, _, theme in placed if (pk, start) in own}
        return Counter(themes.values())

    def _known_row(self, crowd: Crowd, themes: Counter[Theme]) -> int | None:
        known = {pk: row for pk, row in self.rows.items() if self.is_known[row]}
        size = len(crowd.statements.records)
        # Where much was said before, the subject is not new, however many themes share it.
        least = 1 if crowd.surge.earlier >= size else NAMING_STATEMENTS * size
        for theme, count in themes.most_common():
            if theme.pk in known and count >= least:
                return known[theme.pk]
        shares = {row: _share(crowd.records, self.recent[row]) for row in known.values()}
        most = max(shares, key=shares.__getitem__, default=None)
        return most if most is not None and shares[most] >= NAMING_RECORDS else None


def _joined(found: list[Finding], sample: Sample, batches: list[Ids]) -> list[Finding]:
    """Joins the findings that share records or say much the same. The clearest names each."""
    events: list[Finding] = []
    for finding in sorted(found, key=lambda each: each.p_value):
        places = (n for n, event in enumerate(events) if _is_part(finding, event, sample, batches))
        if (place := next(places, None)) is None:
            events.append(finding)
        else:
            events[place] = _extended(events[place], finding)
    return events


def _extended(event: Finding, finding: Finding) -> Finding:
    """Returns the event with what a lesser view of it adds."""
    more, size = np.setdiff1d(finding.records, event.records), len(finding.records)
    if not anomalies.is_excess(len(more), finding.expected):
        is_pure = finding.expected <= MAX_USUAL * size
        more = more[np.isin(more, event.among) & is_pure]
    expected = event.expected + finding.expected * len(more) / size
    event = replace(event, records=np.union1d(event.records, more), expected=expected)
    # People look for a topic by the name that they gave it.
    is_topic = isinstance(finding.subject, Topic) and isinstance(event.subject, Theme)
    return (
        replace(event, subject=finding.subject)
        if is_topic and 2 * size >= len(event.records)
        else event
    )


def _is_part(finding: Finding, event: Finding, sample: Sample, batches: list[Ids]) -> bool:
    own, its = finding.records, event.records
    if finding.subject and finding.subject == event.subject:
        return True
    if max(_share(own, its), _share(its, own)) >= 0.5:
        return True
    likeness = sample.likeness(own, its)
    # What came together needs less in common, and nothing if the event is most of it.
    return likeness >= ALIKE or any(
        likeness >= ALIKE / 2 or _share(batch, its) > MOST
        for batch in batches
        if min(_share(own, batch), _share(its, batch)) >= 0.5
    )


def _share(records: Ids, among: Ids) -> float:
    return float(np.isin(records, among).mean())


def _labelled(workspace: Workspace, event: Finding, sample: Sample) -> Finding:
    """Gives an emerging issue its label, unless it has been found before."""
    if event.subject or not event.crowd or _known_issue(workspace, event.records):
        return event
    return replace(event, label=sample.label(event.crowd))


def _announce(workspace: Workspace, event: Finding) -> None:
    subject: Theme | Topic | Issue | None = event.subject
    if subject and not type(subject).objects.filter(pk=subject.pk).exists():
        return  # It was deleted while the search went on.
    kind = Alert.Kind.SPIKE if subject else Alert.Kind.ISSUE
    if subject := subject or _store_issue(workspace, event.records, event.label):
        announcer.announce(workspace, Sighting(kind, subject, event.records, event.expected))


def _store_issue(workspace: Workspace, records: Ids, label: str) -> Issue | None:
    """Adds the records to the issue that has some of them, or to a new one."""
    members = workspace.feedback.filter(pk__in=ids.subquery(records))
    if not members.exists():
        return None
    known = _known_issue(workspace, records)
    # Some of its records may have been deleted meanwhile.
    issue = known or workspace.issues.create(label=prune(label, phrase_checker(workspace.pk)))
    issue.records.add(*members.values_list("id", flat=True))
    return issue


def _known_issue(workspace: Workspace, records: Ids) -> Issue | None:
    return workspace.issues.filter(records__in=ids.subquery(records)).order_by("id").first()
