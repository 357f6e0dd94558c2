"""All the records that a page or a call is about, for an export or a change in bulk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import F, QuerySet

from core import ids
from feedback.exporting.tables import Exported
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

    def items(self) -> Iterator[Exported]:
        if not self.text and not self.like:
            return map(Exported, self.records().order_by("id").iterator(chunk_size=100))
        results = retrieval.stream(self.workspace, self.text, self._unpaged(), self.like)
        return (Exported(result.record, result.similarity) for result in results)

    def ids(self) -> list[int]:
        if self.like:
            return [item.record.pk for item in self.items()]
        if self.text:
            return retrieval.matching_ids(self.workspace, self.text, self.options)
        if self.options.collapse:
            return list(self.collapsed())
        return list(self.records().values_list("id", flat=True))

    def records(self) -> QuerySet[Feedback]:
        if self.text or self.like or self.options.collapse:
            return self.workspace.feedback.filter(pk__in=ids.subquery(self.ids()))
        return self.options.filters.apply(self.workspace)

    def within(self, group: str, pk: int) -> "Selection":
        """Return the selection narrowed to one value of a grouping."""
        filters = self.options.filters.within(group, str(pk))
        return replace(self, options=replace(self.options, filters=filters))

    def unfolded(self) -> "Selection":
        """Return the selection with each near-duplicate as a record of its own."""
        return replace(self, options=replace(self.options, collapse=False))

    def newest_first(self) -> QuerySet[Feedback]:
        return self.unfolded().records().order_by(F("submitted_at").desc(nulls_last=True), "-id")

    def collapsed(self) -> dict[int, int]:
        """Return the records that stay when duplicates fold, each with its number of them."""
        listed = np.fromiter(self.newest_first().values_list("id", flat=True), np.int64)
        return duplicates.collapse(deployments.active(self.workspace), listed)

    def _unpaged(self) -> Options:
        return replace(self.options, offset=0, top_k=self.workspace.feedback.count())
