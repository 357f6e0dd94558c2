"""All the records that a page or a call is about, for an export or a change in bulk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from feedback.exporting.tables import Exported
from feedback.models import Feedback
from search import retrieval
from search.query import Options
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
            records = self.options.filters.apply(self.workspace).order_by("id")
            return map(Exported, records.iterator(chunk_size=500))
        everything = replace(self.options, offset=0, top_k=self.workspace.feedback.count())
        results = retrieval.stream(self.workspace, self.text, everything, self.like)
        return (Exported(result.record, result.similarity) for result in results)

    def ids(self) -> list[int]:
        if not self.text and not self.like:
            return list(self.options.filters.apply(self.workspace).values_list("id", flat=True))
        return [item.record.pk for item in self.items()]
