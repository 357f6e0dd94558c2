"""The interface that local and hosted models share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.arrays import Vectors
from search.encoders.chunker import Span
from search.encoders.spec import ModelSpec


@dataclass(frozen=True)
class Passages:
    """A text as the model saw it: a unit vector, and its former length, for each span."""

    spans: list[Span]
    vectors: Vectors
    lengths: Vectors

    def whole(self) -> "Whole":
        if len(self.spans) == 1:
            return Whole(self.vectors[0], float(self.lengths[0]))
        return Whole(unit(self.vectors.mean(axis=0)), float(self.lengths.mean()))


class Whole(NamedTuple):
    """One unit vector for a text, and its former length."""

    vector: Vectors
    length: float


class Encoder(ABC):
    """Turns texts into vectors, splitting a long text instead of truncating it."""

    spec: ModelSpec
    folder: Path | None = None  # Where a local model keeps what is worked out from it.
    # The most that is worth asking of `passages` at once: a few seconds of work.
    batch_records = 2_000
    batch_characters = 200_000

    @abstractmethod
    def passages(self, texts: Sequence[str]) -> list[Passages | str]:
        """Returns each text's passages or, in words for a person, why it has none."""

    @abstractmethod
    def short_queries(self, texts: Sequence[str]) -> Vectors:
        """Returns unit vectors for many queries that are each within the token limit."""

    @abstractmethod
    def _query_parts(self, text: str) -> Vectors:
        """Returns the unnormalised vector of each passage of a query, as soon as possible."""

    def wholes(self, texts: Sequence[str]) -> list[Whole | str]:
        """Returns one vector for each text: the mean of its passages, if it has several."""
        return [each if isinstance(each, str) else each.whole() for each in self.passages(texts)]

    def raw_query(self, text: str) -> Vectors:
        """Returns a query's unnormalised vector: the mean of its passages, if it has several."""
        parts = self._query_parts(text)
        vector: Vectors = unit(unit(parts).mean(axis=0)) * np.linalg.norm(parts, axis=1).mean()
        return vector

    def query(self, text: str) -> Vectors:
        return unit(self.raw_query(text))

    def can_read(self, text: str) -> bool:
        """Tells whether the model knows any token of the text. If not, its vector says nothing."""
        return True

    def knows(self, word: str) -> bool:
        return True


def by_text(spans: list[list[Span]], raw: Vectors) -> Iterator[Passages]:
    """Groups the vectors of all the spans, which are in order, by their text."""
    vectors, lengths, start = unit(raw), np.linalg.norm(raw, axis=1), 0
    for parts in spans:
        end = start + len(parts)
        yield Passages(parts, vectors[start:end], lengths[start:end])
        start = end


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("The model gave a vector with no direction.")
    return vectors / lengths
