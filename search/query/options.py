"""What a search asks, and what it answers."""

from dataclasses import dataclass, field
from enum import StrEnum

from feedback.filters import Filters
from feedback.models import Feedback
from search.encoders.splitting import Span


class Mode(StrEnum):
    HYBRID = "hybrid"
    SEMANTIC = "semantic"
    KEYWORD = "keyword"


class Match(StrEnum):
    MEANING = "meaning"
    KEYWORD = "keyword"


@dataclass(frozen=True)
class Options:
    mode: Mode = Mode.HYBRID
    top_k: int = 10
    offset: int = 0
    min_similarity: float | None = None
    strictness: str = "balanced"
    collapse: bool = False
    filters: Filters = field(default_factory=Filters)


@dataclass(frozen=True)
class Result:
    record: Feedback
    span: Span
    similarity: float | None  # None only while the model cannot be used.
    match: Match
    duplicates: int = 0


@dataclass(frozen=True)
class Answer:
    model: str
    pending: int
    min_similarity: float | None = None
    count: int = 0
    count_is_estimate: bool = False
    results: list[Result] = field(default_factory=list)
    nearest_misses: list[Result] = field(default_factory=list)
    notice: str = ""
