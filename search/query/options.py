"""What a search asks, and what it answers."""

from dataclasses import dataclass, field
from enum import StrEnum

from feedback.filters import Filters
from feedback.models import Feedback
from search.encoders.chunker import Span
from search.query import parser
from search.query.parser import Query
from search.statements.tone import Tone


class Mode(StrEnum):
    HYBRID = "hybrid"
    SEMANTIC = "semantic"
    KEYWORD = "keyword"


class Match(StrEnum):
    MEANING = "meaning"
    KEYWORD = "keyword"


class Confidence(StrEnum):
    CLEAR = "clear"
    LIKELY = "likely"


@dataclass(frozen=True)
class Options:
    mode: Mode = Mode.HYBRID
    top_k: int = 10
    offset: int = 0
    min_similarity: float | None = None
    strictness: str = "balanced"
    collapse: bool = False
    filters: Filters = field(default_factory=Filters)
    reads_tone: bool = True  # From the query, unless the filters name one.
    confidence: Confidence | None = None
    as_typed: bool = False

    def parse(self, text: str) -> Query:
        if self.as_typed:
            return parser.literal(text)
        return parser.parse(text, reads_questions=self.mode is not Mode.KEYWORD)


@dataclass(frozen=True)
class Result:
    record: Feedback
    span: Span
    similarity: float | None  # None only while the model cannot be used.
    match: Match
    tone: Tone | None = None
    confidence: Confidence = Confidence.CLEAR
    duplicates: int = 0


@dataclass(frozen=True)
class Answer:
    model: str
    pending: int
    query: Query
    min_similarity: float | None = None
    tone: Tone | None = None
    # How many matches each tone would give, and "any". Empty where that is not known.
    tones: dict[str, int] = field(default_factory=dict)
    count: int = 0
    clear_count: int = 0
    results: list[Result] = field(default_factory=list)
    nearest_misses: list[Result] = field(default_factory=list)
    notice: str = ""
    awaits_splitting: bool = False

    @property
    def likely_count(self) -> int:
        return self.count - self.clear_count

    @property
    def count_is_estimate(self) -> bool:
        return self.pending > 0 or (self.awaits_splitting and self.tone is not None)
