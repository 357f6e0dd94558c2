from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from search.encoders.spec import Batch, ModelSpec, Runtime, Vectors
from search.encoders.splitting import Span, split

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# Far below the usual token limits, because one complaint is lost in a page of other matter.
PASSAGE_TOKENS = 64
UNREADABLE = "The text has no characters that the model can read."


@dataclass(frozen=True)
class Passages:
    """A text as the model saw it: one vector for each span of characters."""

    spans: list[Span]
    vectors: Vectors


class Encoder:
    """Gives unit vectors, and never cuts a text off."""

    def __init__(
        self, spec: ModelSpec, tokenizer: "Tokenizer", runtime: Runtime, pad_id: int
    ) -> None:
        self.spec = spec
        self.runtime = runtime
        self._tokenizer = tokenizer
        self._pad_id = pad_id
        self._unknown_id = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", "") or "")
        self._empty_passage = tokenizer.encode(spec.passage_prefix.rstrip()).ids

    def can_read(self, text: str) -> bool:
        """False when the model knows nothing in the text: all such texts get one vector."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return any(token != self._unknown_id for token in ids)

    def knows(self, word: str) -> bool:
        ids = self._tokenizer.encode(word.lower(), add_special_tokens=False).ids
        return len(ids) == 1 and ids[0] != self._unknown_id

    def query(self, text: str) -> Vectors:
        """One vector. A query beyond the token limit is the mean of its passages."""
        _, rows = self._tokenize([text], self.spec.query_prefix)
        vectors = [self.runtime.run_one(self._pad([row])) for row in rows]
        return unit(unit(np.vstack(vectors)).mean(axis=0))

    def short_queries(self, texts: Sequence[str]) -> Vectors:
        return self._run(self._ids(texts, self.spec.query_prefix))

    def passages(self, texts: Sequence[str]) -> list[Passages | str]:
        """For each text its passages or, in words for a person, why it has none."""
        spans, rows = self._tokenize(texts, self.spec.passage_prefix)
        vectors = self._run(rows)
        results: list[Passages | str] = []
        start = 0
        for parts in spans:
            found = Passages(parts, vectors[start : start + len(parts)])
            results.append(UNREADABLE if rows[start] == self._empty_passage else found)
            start += len(parts)
        return results

    def _tokenize(
        self, texts: Sequence[str], prefix: str
    ) -> tuple[list[list[Span]], list[list[int]]]:
        """Each text's spans, and the token ids of every span in order."""
        spans, rows = [], []
        for text, ids in zip(texts, self._ids(texts, prefix), strict=True):
            if len(ids) <= self.spec.token_limit:
                spans.append([(0, len(text))])
                rows.append(ids)
                continue
            tokens = self._tokenizer.encode(text, add_special_tokens=False).offsets
            parts = split(text, tokens, min(PASSAGE_TOKENS, self.spec.token_limit // 2))
            spans.append(parts)
            rows += self._ids([text[start:end] for start, end in parts], prefix)
        return spans, rows

    def _ids(self, texts: Sequence[str], prefix: str) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast([prefix + text for text in texts])
        return [encoding.ids for encoding in encodings]

    def _run(self, rows: list[list[int]]) -> Vectors:
        vectors = np.empty((len(rows), self.spec.dimension), np.float32)
        if rows:
            order = sorted(range(len(rows)), key=lambda position: -len(rows[position]))
            batches = self._batches([rows[position] for position in order])
            vectors[order] = np.vstack(self.runtime.run_many(batches))
        return unit(vectors)

    def _batches(self, longest_first: list[list[int]]) -> Iterator[Batch]:
        """Rows of like length share a batch, so that little time goes on padding."""
        start = 0
        while start < len(longest_first):
            count = max(1, self.runtime.batch_tokens // len(longest_first[start]))
            yield self._pad(longest_first[start : start + count])
            start += count

    def _pad(self, rows: list[list[int]]) -> Batch:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self._pad_id, np.int64)
        ids[mask] = np.concatenate(rows)
        return ids, mask.astype(np.int64)


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("The model gave a vector with no direction.")
    return vectors / lengths
