"""What a report is about: its records, and the links that open any part of them."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from django.http import QueryDict
from django.urls import reverse

from feedback.filters import GROUPINGS
from feedback.models import Feedback
from feedback.text import masking
from insights import scales
from insights.facts import Facts, folded
from insights.quotes import Quote
from insights.reports import spans
from insights.reports.spans import Span
from insights.trends.subjects import Breakdown, load_facts
from search.index import ids
from search.index.spaces import Space
from search.query.selection import Selection
from search.registry import deployments
from search.statements.tone import Tone

QUOTE_LENGTH = 240


class Part(NamedTuple):
    """A number of records, the number that it is a share of, and the page that lists them."""

    size: int
    total: int
    url: str

    @property
    def share(self) -> float:
        return self.size / max(self.total, 1)


class Excerpt(NamedTuple):
    text: str
    url: str


class Scope:
    """A selection's facts, read once for all the parts of a report.

    `filters` are the selection's parameters, `site` goes before each link, and `masks` is for a
    report that leaves the site.
    """

    def __init__(
        self, selection: Selection, filters: QueryDict, site: str = "", masks: bool = False
    ) -> None:
        self.selection, self.filters, self.masks = selection, filters, masks
        self.workspace, self.site = selection.workspace, site.rstrip("/")
        self.breakdown = Breakdown(selection)
        self.facts = self.breakdown.facts
        self.size = len(self.facts.records)
        self.scales = scales.in_use(self.workspace)
        self.scores = scales.scores(self.scales, self.facts)
        self._search = self.address("search")

    @cached_property
    def unfolded(self) -> Facts:
        """The selection's facts, with each near-duplicate as a record of its own."""
        collapses = self.selection.options.collapse
        return load_facts(self.selection.unfolded()) if collapses else self.facts

    @cached_property
    def history(self) -> Facts:
        """The unfolded facts of the records that pass every filter but the dates."""
        options = self.selection.unfolded().options
        if not options.filters.since and not options.filters.until:
            return self.unfolded
        always = replace(options, filters=replace(options.filters, since=None, until=None))
        return load_facts(replace(self.selection, options=always))

    @cached_property
    def records(self) -> QuerySet[Feedback]:
        """The unfolded records, without searching for them again."""
        if self.selection.text:
            return self.workspace.feedback.filter(pk__in=ids.subquery(self.unfolded.records))
        return self.selection.unfolded().records()

    @cached_property
    def period(self) -> Span | None:
        """The days that were asked for. An open end is that of the records."""
        filters, found = self.selection.options.filters, Span.covering(self.unfolded)
        since = spans.day_of(filters.since) if filters.since else found and found.since
        until = spans.day_of(filters.until) if filters.until else found and found.until
        return Span(since, max(since, until)) if since and until else None

    def with_tone(self, tone: Tone) -> Facts:
        """Returns the unfolded facts of the records that have a statement of this tone.

        It asks the index, since the database would read every vector to tell.
        """
        deployment = deployments.active(self.workspace)
        if not deployment or not (space := Space(deployment)).size:
            return self.unfolded.among(ids.NONE)
        said = space.contents.statements
        return self.unfolded.among(
            np.unique(said.records[said.alive & (said.tones == tone.number)])
        )

    def fold(self, facts: Facts) -> Facts:
        """Drops the near-duplicates among these records, if their list in search would."""
        return folded(self.selection, facts)

    def part(self, facts: Facts, total: int, filters: dict[str, str]) -> Part:
        """Counts some unfolded records, which the further filters must lead to."""
        return Part(len(self.fold(facts).records), total, self.link(filters))

    def link(self, filters: dict[str, str]) -> str:
        """Returns the address of the records that also pass these filters."""
        query = self.filters.copy()
        for name, value in filters.items():
            if name in GROUPINGS and GROUPINGS[name].is_repeatable:
                query.appendlist(name, value)
            else:
                query[name] = value
        return f"{self._search}?{query.urlencode()}"

    def address(self, page: str, *keys: int) -> str:
        return self.site + reverse(page, args=[self.workspace.slug, *keys])

    def words(self, text: str) -> str:
        """Returns someone's words on one line, as this report may show them."""
        return " ".join((masking.mask_all(text) if self.masks else text).split())

    def excerpt(self, quote: Quote) -> Excerpt:
        text = self.words(_masked(quote) if self.masks else quote.text)
        if len(text) > QUOTE_LENGTH:
            text = text[: QUOTE_LENGTH - 1].rsplit(" ", 1)[0] + "…"
        passage = f"?passage={quote.start}-{quote.end}"
        return Excerpt(text, self.address("record", quote.record.pk) + passage)


def _masked(quote: Quote) -> str:
    """Masks a quote by its whole record, since what gives a number away may come before it."""
    text, pieces, done = quote.record.full_text, [], quote.start
    for start, end, kind in masking.find(text, masking.EVERYTHING):
        if start < quote.end and end > quote.start:
            pieces += [text[done:start], masking.PLACEHOLDERS[kind]]
            done = end
    return "".join(pieces) + text[done : quote.end]
