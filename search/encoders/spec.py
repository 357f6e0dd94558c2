from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]
# Token ids and their attention mask, one row a text.
Batch = tuple[Ids, Ids]


class ModelError(Exception):
    """The model cannot be fetched or run. The message is fit to show to a person."""


@dataclass(frozen=True)
class ModelSpec:
    """Everything that decides which vector a text gets."""

    name: str
    revision: str
    dimension: int
    token_limit: int
    pooling: str
    query_prefix: str
    passage_prefix: str
    licence: str


class Runtime(Protocol):
    label: str
    batch_tokens: int

    def run_one(self, batch: Batch) -> Vectors:
        """Answer as soon as possible, even while `run_many` is busy."""

    def run_many(self, batches: Iterable[Batch]) -> list[Vectors]: ...
