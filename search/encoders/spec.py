"""The description of a model, and the ways in which it can fail."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from core.arrays import Ids, Vectors

# Token ids and their attention mask, one row a text.
Batch = tuple[Ids, Ids]


class ModelError(Exception):
    """The model cannot be fetched or run. The message is fit to show to a person."""

    def __init__(self, message: str, retry_seconds: float = 30) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class ModelBroken(ModelError):
    """The model has failed in a way that trying again will not mend."""


class ModelChanged(ModelBroken):
    """The name now stands for another model, whose vectors must not join the stored ones."""


class RateLimited(ModelError):
    """The model works, but its provider asks for a pause."""


class OverQuota(RateLimited):
    """The request alone is larger than a minute's quota of tokens, so no pause will help."""


class TextRefused(ModelError):
    """A provider objects to something in the request, most likely one of its texts."""


class Origin(StrEnum):
    HUB = "huggingface"
    FOLDER = "folder"
    HOSTED = "hosted"
    TRAINED = "trained"


@dataclass(frozen=True)
class Settings:
    """What a person may choose about a model. None leaves it to the model."""

    pooling: str | None = None
    query_prefix: str | None = None
    passage_prefix: str | None = None
    dimensions: int | None = None

    def prefixes(self, query: str, passage: str) -> tuple[str, str]:
        return (
            query if self.query_prefix is None else self.query_prefix,
            passage if self.passage_prefix is None else self.passage_prefix,
        )


@dataclass(frozen=True)
class ModelSpec:
    """Everything that decides which vector a text gets."""

    provider: str
    name: str
    revision: str
    dimension: int
    token_limit: int
    pooling: str
    query_prefix: str
    passage_prefix: str
    licence: str
    languages: str  # ISO codes with spaces between, or "" if unknown.
    fingerprint: str = ""  # A hosted model's vector for one fixed text, in base64.


class Runtime(Protocol):
    """Runs a local model on batches of token ids."""

    @property
    def label(self) -> str: ...

    @property
    def batch_tokens(self) -> int: ...

    def run_one(self, batch: Batch) -> Vectors:
        """Runs a batch as soon as possible, even while `run_many` is busy."""

    def run_many(self, batches: Iterable[Batch]) -> list[Vectors]: ...
