"""A record as a row of the search page, with the statement that matched among its neighbours."""

from dataclasses import dataclass

from django.utils.functional import cached_property

from feedback.attachments import texts
from feedback.models import Attachment, Feedback
from search.encoders.chunker import Span
from search.query.options import Result
from search.web import highlights

# In characters, on each side of the statement.
CONTEXT = 160
# Of a record that is listed for no statement in particular.
PREVIEW = 600


@dataclass(frozen=True)
class Row:
    record: Feedback
    statement: Span | None
    query: str = ""
    result: Result | None = None
    duplicates: int = 0

    @property
    def span(self) -> Span:
        """The statement for which it is listed, or else its opening.

        Before a record is split, its one statement is all of it, which may be very long.
        """
        start, end = self.statement or (0, PREVIEW)
        return (start, end) if self.result else (start, min(end, start + PREVIEW))

    def pieces(self) -> list[highlights.Piece]:
        return highlights.words(self._passage(), self.query)

    def before(self) -> str:
        return self.record.full_text[self._shown[0] : self.span[0]].lstrip()

    def after(self) -> str:
        return self.record.full_text[self.span[1] : self._shown[1]].rstrip()

    def has_more_before(self) -> bool:
        return bool(self.record.full_text[: self._shown[0]].strip())

    def has_more_after(self) -> bool:
        return bool(self.record.full_text[self._shown[1] :].strip())

    def is_excerpt(self) -> bool:
        return self.has_more_before() or self.has_more_after()

    def attachments(self) -> list[tuple[Attachment, float]]:
        """Return the record's attachments, each with the second at which to start playing.

        A recording that matched starts at the first word in common, or else with the passage.
        """
        marked = highlights.word_spans(self._passage(), self.query)
        found = texts.locate(self.record, self.span[0] + (marked[0][0] if marked else 0))
        every = self.record.attachments.all()
        return [(each, found[1] if found and found[0] == each else 0) for each in every]

    @cached_property
    def _shown(self) -> Span:
        """The span of the statement with its context, cut between words where there are any."""
        text, (start, end) = self.record.full_text, self.span
        if not self.statement:
            return self.span
        first, last = max(start - CONTEXT, 0), min(end + CONTEXT, len(text))
        if first:
            first = text.find(" ", first, start) + 1 or first
        if last < len(text) and (space := text.rfind(" ", end, last)) > 0:
            last = space
        return first, last

    def _passage(self) -> str:
        return self.record.full_text[self.span[0] : self.span[1]]
