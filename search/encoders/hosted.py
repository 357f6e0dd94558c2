"""Encodes through a provider's API. Its tokenizer is unknown, so bytes count as tokens."""

import base64
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Vectors
from feedback.text import masking
from search.encoders import catalogue, usage
from search.encoders.chunker import Span, split
from search.encoders.encoder import Encoder, Passages, by_text, unit
from search.encoders.providers import Provider
from search.encoders.spec import (
    ModelChanged,
    ModelError,
    ModelSpec,
    Origin,
    OverQuota,
    RateLimited,
    Settings,
    TextRefused,
)

if TYPE_CHECKING:
    from search.encoders.protocol import Client

# Goes with every request, so no vector is used unless it comes from the registered model.
FINGERPRINT_TEXT = "Late parcel, kind staff, wrong bill."
# Providers do not repeat a vector to the last digit.
SAME_MODEL_COSINE = 0.995
SHORTENED = "shortened"
# Stands in for a token: at most four bytes, and one more for a space.
PIECE = re.compile(r"[!-~]{1,4}|\S")
PASSAGE_PIECES = 96
MAX_OUTAGE_SECONDS = 10
MIN_REQUEST_TOKENS = 1_000
SUCCESSES_TO_GROW = 10
# Enough for a minute's quota to be renewed. A longer pause is left to the caller.
MAX_WAITS = 4
MAX_WAIT_SECONDS = 60


class RequestSize:
    """Adapts the most tokens in a request to the account's quota, which is not known."""

    def __init__(self, cap: int) -> None:
        self.tokens = self._cap = cap
        self._successes = 0
        self._was_limited = False

    def halve(self, refused_tokens: int) -> None:
        self.tokens = min(self.tokens, refused_tokens // 2)
        self._successes = 0

    def note_rate_limit(self, refused_tokens: int) -> None:
        """Halves from the second refusal in a row: not every provider says that size is why."""
        if self._was_limited:
            self.halve(max(refused_tokens, 2 * MIN_REQUEST_TOKENS))
        self._was_limited = True

    def note_success(self) -> None:
        self._was_limited = False
        self._successes += 1
        if self._successes % SUCCESSES_TO_GROW == 0:
            self.tokens = min(2 * self.tokens, self._cap)


class HostedEncoder(Encoder):
    def __init__(self, spec: ModelSpec, provider: Provider) -> None:
        self.spec = spec
        dimensions = spec.dimension if spec.pooling == SHORTENED else None
        self._client = _client(provider, spec.name, dimensions)
        self._size = RequestSize(provider.caps.request_tokens)
        self._outage = 0.0, ModelError, ""
        # About one request, so that a failure wastes little that has been paid for.
        self.batch_records = provider.caps.inputs - 1
        self.batch_characters = self._size.tokens // 2

    def passages(self, texts: Sequence[str]) -> list[Passages | str]:
        spans, inputs = self._split(texts, self.spec.passage_prefix)
        try:
            return list(by_text(spans, self._embed(inputs, waits=MAX_WAITS)))
        finally:
            self.batch_characters = self._size.tokens // 2

    def short_queries(self, texts: Sequence[str]) -> Vectors:
        return unit(
            self._embed([self.spec.query_prefix + masking.mask_all(text) for text in texts])
        )

    def _query_parts(self, text: str) -> Vectors:
        # After a failure, searches do not each wait for a time-out of their own.
        until, kind, reason = self._outage
        if (left := until - monotonic()) > 0:
            raise kind(reason, left)
        try:
            return self._embed(self._split([text], self.spec.query_prefix)[1], urgent=True)
        except TextRefused:
            raise
        except ModelError as error:
            until = monotonic() + min(error.retry_seconds, MAX_OUTAGE_SECONDS)
            self._outage = until, type(error), str(error)
            raise

    def _split(self, texts: Sequence[str], prefix: str) -> tuple[list[list[Span]], list[str]]:
        room = self.spec.token_limit - usage.most_tokens(prefix)
        spans, inputs = [], []
        for text in map(masking.mask_all, texts):
            parts = [(0, len(text))]
            if len(_collapse_spaces(text).encode()) > room:
                pieces = [match.span() for match in PIECE.finditer(text)]
                parts = split(text, pieces, min(PASSAGE_PIECES, room // 5))
            spans.append(parts)
            inputs += [prefix + _collapse_spaces(text[start:end]) for start, end in parts]
        return spans, inputs

    def _embed(self, inputs: list[str], urgent: bool = False, waits: int = 0) -> Vectors:
        """Embeds the inputs in as many requests as it takes.

        Once some are paid for, it waits out up to `waits` rate limits in a row. Otherwise a record
        of more than a minute's quota would start again for ever.
        """
        vectors = np.empty((len(inputs), self.spec.dimension), np.float32)
        done = waited = 0
        while done < len(inputs):
            batch, tokens = self._next_batch(inputs[done : done + self.batch_records])
            try:
                vectors[done : done + len(batch)] = self._request(batch, urgent)
            except OverQuota as error:
                if len(batch) == 1:
                    raise TextRefused(str(error)) from None
                self._size.halve(tokens)
            except RateLimited as error:
                if not urgent:
                    self._size.note_rate_limit(tokens)
                if not done or waited == waits or error.retry_seconds > MAX_WAIT_SECONDS:
                    raise
                waited += 1
                sleep(error.retry_seconds)
            else:
                done, waited = done + len(batch), 0
                if not urgent:
                    self._size.note_success()
        return vectors

    def _next_batch(self, inputs: list[str]) -> tuple[list[str], int]:
        """Returns the first inputs that fit a request, at least one, and the request's tokens."""
        batch: list[str] = []
        tokens = usage.most_tokens(FINGERPRINT_TEXT)
        for text in inputs:
            if batch and tokens + usage.most_tokens(text) > self._size.tokens:
                break
            batch.append(text)
            tokens += usage.most_tokens(text)
        return batch, tokens

    def _request(self, batch: list[str], urgent: bool) -> Vectors:
        answer = self._client.embed([FINGERPRINT_TEXT, *batch], urgent)
        if not is_same(self.spec.fingerprint, _fingerprint(answer[0])):
            raise ModelChanged(
                f"{self.spec.name} is no longer the model that was added, so its answers are "
                "not used. Add it again as a new model, and switch to that."
            )
        return answer[1:]


def probe(name: str, provider: Provider, settings: Settings) -> ModelSpec:
    """Describes a hosted model by asking it for vectors."""
    if settings.pooling:
        raise ModelError("A hosted model's pooling cannot be chosen.")
    client = _client(provider, name, settings.dimensions)
    [vector] = client.embed([FINGERPRINT_TEXT])
    if settings.dimensions not in (None, len(vector)):
        raise ModelError(f"{name} cannot be asked for {settings.dimensions} dimensions.")
    query_prefix, passage_prefix = settings.prefixes(*catalogue.prefixes(name) or ("", ""))
    limit = provider.caps.input_tokens or _measured_limit(client)
    if max(map(usage.most_tokens, [query_prefix, passage_prefix])) > limit / 2:
        raise ModelError(f"The prefix leaves too little of the {limit} tokens that {name} reads.")
    return ModelSpec(
        provider=Origin.HOSTED.value,
        name=name,
        revision=hashlib.sha256(vector.tobytes()).hexdigest()[:40],
        dimension=len(vector),
        token_limit=limit,
        pooling=SHORTENED if settings.dimensions else "",
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
        licence="",
        languages="",
        fingerprint=_fingerprint(vector),
    )


def is_same(first: str, second: str) -> bool:
    """Tells whether two fingerprints come from one model."""
    a, b = (np.frombuffer(base64.b64decode(each), "<f4") for each in [first, second])
    norms = float(np.linalg.norm(a) * np.linalg.norm(b))
    return len(a) == len(b) and float(a @ b) > SAME_MODEL_COSINE * norms


def _measured_limit(client: "Client") -> int:
    """Measures the token limit, by whether a text's end changes its vector.

    Some servers truncate without saying so.
    """
    for limit in [2048, 1024, 512, 256, 128]:
        start = "the " * (limit * 7 // 8 - 8)
        with suppress(TextRefused):
            a, b = unit(client.embed([start + end * (limit // 8) for end in ["fire ", "money "]]))
            if a @ b < 0.9999:
                return limit
    raise ModelError("This model reads fewer than 128 tokens of a text, which is too few.")


def _client(provider: Provider, name: str, dimensions: int | None) -> "Client":
    from search.encoders.protocol import Client

    return Client(provider, name.partition(":")[2], dimensions)


def _fingerprint(vector: Vectors) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())
