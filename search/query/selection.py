"""All the records that a page or a call is about."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import QuerySet
from django.utils.functional import cached_property

from core import ids
from core.arrays import Ids
from feedback.exporting.tables import Exported
from feedback.extracts.facts import Facts
from feedback.models import Feedback
from search.query import duplicates, retrieval
from search.query.options import Options
from search.registry import deployments
from workspaces.models import Workspace


@dataclass(frozen=True)
class Selection:
    """The matches of a search or of "more like this"; with neither, whatever passes the filters."""

    workspace: Workspace
    options: Options
    text: str = ""
    like: Feedback | None = None

    @property
    def is_everything(self) -> bool:
        return not (self.text or self.like or self.options.filters or self.options.collapse)

    @cached_property
    def facts(self) -> Facts:
        """Its records, as they were when this was first asked for."""
        if self.text or self.like:
            return Facts.of(self.workspace.pk).among(np.sort(self._matches()))
        if self.options.collapse:
            return self.fold(self.unfolded().facts)
        return self.options.filters.facts(self.workspace.pk)

    def items(self) -> Iterator[Exported]:
        if not self.text and not self.like:
            return map(Exported, self.records().order_by("id").iterator(chunk_size=100))
        unpaged = replace(self.options, offset=0, top_k=sys.maxsize)
        results = retrieval.stream(self.workspace, self.text, unpaged, self.like)
        return (Exported(result.record, result.similarity) for result in results)

    def records(self) -> QuerySet[Feedback]:
        """Return a query for its records. To count or to page them, `facts` is faster."""
        if self.is_everything:
            return self.workspace.feedback.all()
        return self.workspace.feedback.filter(pk__in=ids.subquery(self.facts.records))

    def within(self, group: str, pk: int) -> "Selection":
        """Return the selection narrowed to one value of a grouping."""
        filters = self.options.filters.within(group, str(pk))
        return replace(self, options=replace(self.options, filters=filters))

    def unfolded(self) -> "Selection":
        """Return the selection with each near-duplicate as a record of its own."""
        return self._unfolded if self.options.collapse else self

    def fold(self, facts: Facts) -> Facts:
        """Drop the near-duplicates among these records, if the selection's list would."""
        if not (self.options.collapse and facts.size):
            return facts
        return facts.among(np.sort(np.fromiter(self.collapsed(facts), np.int64)))

    def collapsed(self, facts: Facts) -> dict[int, int]:
        """Return those that stay when duplicates fold, newest first, with their number of them."""
        deployment = deployments.active(self.workspace)
        return duplicates.collapse(self.workspace.pk, deployment, facts.newest())

    def load(self, records: Ids | list[int]) -> list[Feedback]:
        """Return those of the records that still exist, in the same order."""
        found = self.workspace.feedback.in_bulk(wanted := list(map(int, records)))
        return [found[pk] for pk in wanted if pk in found]

    @cached_property
    def _unfolded(self) -> "Selection":
        return replace(self, options=replace(self.options, collapse=False))

    def _matches(self) -> Ids:
        if self.like:
            return np.fromiter((item.record.pk for item in self.items()), np.int64)
        return retrieval.matching_ids(self.workspace, self.text, self.options)
