"""Encodes with a model that runs on this machine."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Vectors
from search.encoders.chunker import Span, split
from search.encoders.encoder import Encoder, Passages, by_text, unit
from search.encoders.spec import Batch, ModelSpec, Runtime

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# Far below the usual token limits, because one complaint is lost in a page of other matter.
PASSAGE_TOKENS = 64
# As batches, so few rows would come in ever new shapes, and the runtime's memory would creep up.
MAX_UNBATCHED_ROWS = 16
UNREADABLE = "The text has no characters that the model can read."


class LocalEncoder(Encoder):
    def __init__(
        self,
        spec: ModelSpec,
        tokenizer: "Tokenizer",
        runtime: Runtime,
        pad_id: int,
        unknown_id: int | None,
    ) -> None:
        self.spec = spec
        self.runtime = runtime
        self.tokenizer = tokenizer
        self.unknown_id = unknown_id
        self._pad_id = pad_id
        self._empty_passage = tokenizer.encode(spec.passage_prefix.rstrip()).ids

    def can_read(self, text: str) -> bool:
        ids = self.tokenizer.encode(text, add_special_tokens=False).ids
        return any(token != self.unknown_id for token in ids)

    def knows(self, word: str) -> bool:
        # With the space before it, which some tokenizers count as part of a word.
        ids = self.tokenizer.encode(" " + word.lower(), add_special_tokens=False).ids
        return len(ids) == 1 and ids[0] != self.unknown_id

    def short_queries(self, texts: Sequence[str]) -> Vectors:
        return unit(self._run(self._ids(texts, self.spec.query_prefix)))

    def passages(self, texts: Sequence[str]) -> list[Passages | str]:
        spans, rows = self.tokenize(texts, self.spec.passage_prefix)
        results: list[Passages | str] = []
        start = 0
        run = self._one_by_one if 0 < len(rows) <= MAX_UNBATCHED_ROWS else self._run
        for found in by_text(spans, run(rows)):
            results.append(UNREADABLE if rows[start] == self._empty_passage else found)
            start += len(found.spans)
        return results

    def _query_parts(self, text: str) -> Vectors:
        return self._one_by_one(self.tokenize([text], self.spec.query_prefix)[1])

    def _one_by_one(self, rows: list[list[int]]) -> Vectors:
        # Rounded up, because the runtime spends time and memory on each new shape.
        widths = [min(len(row) + -len(row) % 8, self.spec.token_limit) for row in rows]
        batches = map(self._pad, ([row] for row in rows), widths)
        return np.vstack([self.runtime.run_one(batch) for batch in batches])

    def tokenize(
        self, texts: Sequence[str], prefix: str
    ) -> tuple[list[list[Span]], list[list[int]]]:
        """Returns each text's spans, and the token ids of every span in order."""
        spans, rows = [], []
        for text, ids in zip(texts, self._ids(texts, prefix), strict=True):
            if len(ids) <= self.spec.token_limit:
                spans.append([(0, len(text))])
                rows.append(ids)
                continue
            tokens = self.tokenizer.encode(text, add_special_tokens=False).offsets
            parts = split(text, tokens, min(PASSAGE_TOKENS, self.spec.token_limit // 2))
            spans.append(parts)
            rows += self._ids([text[start:end] for start, end in parts], prefix)
        return spans, rows

    def _ids(self, texts: Sequence[str], prefix: str) -> list[list[int]]:
        encodings = self.tokenizer.encode_batch_fast([prefix + text for text in texts])
        return [encoding.ids for encoding in encodings]

    def _run(self, rows: list[list[int]]) -> Vectors:
        vectors = np.empty((len(rows), self.spec.dimension), np.float32)
        if rows:
            order = sorted(range(len(rows)), key=lambda position: -len(rows[position]))
            batches = self._batches([rows[position] for position in order])
            vectors[order] = np.vstack(self.runtime.run_many(batches))
        return vectors

    def _batches(self, longest_first: list[list[int]]) -> Iterator[Batch]:
        """Groups rows of similar length into batches, so that little time goes on padding."""
        start = 0
        while start < len(longest_first):
            count = max(1, self.runtime.batch_tokens // len(longest_first[start]))
            yield self._pad(longest_first[start : start + count])
            start += count

    def _pad(self, rows: list[list[int]], width: int = 0) -> Batch:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(max(lengths.max(), width)) < lengths[:, None]
        ids = np.full(mask.shape, self._pad_id, np.int64)
        ids[mask] = np.concatenate(rows)
        return ids, mask.astype(np.int64)
