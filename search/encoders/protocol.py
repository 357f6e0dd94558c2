"""Makes one request in the OpenAI protocol, and puts each kind of failure in plain words.

A provider's own message is never passed on, because it may quote the key or a customer's text.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import openai

from core.arrays import Vectors
from search.encoders import usage
from search.encoders.providers import Provider
from search.encoders.spec import ModelError, OverQuota, RateLimited, TextRefused

# A person is waiting for a query. A batch can wait, and is tried again as the provider asks.
QUERY_SECONDS = 5.0
BATCH_SECONDS = 120.0
BATCH_RETRIES = 2
# Only the operator can mend these, so there is no use in asking again soon.
OPERATOR_SECONDS = 300
TOKEN_QUOTA = re.compile(r"\(TPM\): Limit (\d+), Requested (\d+)")


class Client:
    def __init__(self, provider: Provider, model: str, dimensions: int | None) -> None:
        self.provider = provider
        self._request: dict[str, Any] = {"model": model, "dimensions": dimensions or openai.omit}
        shared: dict[str, Any] = {
            "api_key": provider.key or "none",  # Left empty, it would be read from OPENAI_API_KEY.
            "timeout": BATCH_SECONDS,
            "max_retries": BATCH_RETRIES,
            # Feedback goes to the address that the operator gave, and to no other.
            "http_client": openai.DefaultHttpxClient(follow_redirects=False),
        }
        self._batch_client = (
            openai.AzureOpenAI(
                azure_endpoint=provider.url, api_version=provider.api_version, **shared
            )
            if provider.kind == "azure"
            else openai.OpenAI(base_url=provider.url, **shared)
        )
        self._query_client = self._batch_client.with_options(timeout=QUERY_SECONDS, max_retries=0)

    def embed(self, texts: Sequence[str], urgent: bool = False) -> Vectors:
        client = self._query_client if urgent else self._batch_client
        try:
            answer = client.embeddings.create(input=list(texts), **self._request)
            vectors = _in_order(answer.data, len(texts))
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            raise self._explain(error) from None
        whole = "".join(texts)
        counted = getattr(answer.usage, "prompt_tokens", None)  # Not every provider counts.
        usage.record(counted or usage.likely_tokens(len(whole), len(whole.encode())))
        return vectors

    def _explain(self, error: Exception) -> ModelError:
        who = f"The provider '{self.provider.name}'"
        if isinstance(error, openai.APITimeoutError):
            return ModelError(f"{who} did not answer in time.")
        if isinstance(error, openai.APIConnectionError):
            return ModelError(f"{who} cannot be reached.")
        if not isinstance(error, openai.APIStatusError):
            return ModelError(f"{who} answered with something other than the texts' vectors.")
        status = error.status_code
        # Gemini answers a wrong key with 400.
        if status in (401, 403) or (status == 400 and "API key" in error.message):
            problem = "does not accept the key"
        elif "insufficient_quota" in (error.code, error.type) or status == 402:
            problem = "says that the account has no credit left"
        elif status == 404 or status < 400:
            problem = f"has no model '{self._request['model']}' at the address that is set"
        elif status == 429 and _is_over_quota(error):
            return OverQuota(f"{who} allows fewer tokens a minute than this text has.")
        elif status == 429:
            return RateLimited(f"{who} is limiting the rate of requests.", _retry_seconds(error))
        elif status in (400, 413, 422):
            return TextRefused(f"{who} refused the request as invalid (HTTP {status}).")
        else:
            return ModelError(f"{who} is not working (HTTP {status}).", _retry_seconds(error))
        return ModelError(f"{who} {problem}. Tell the site's operator.", OPERATOR_SECONDS)


def _in_order(items: list[Any], count: int) -> Vectors:
    by_index = {item.index or 0: item.embedding for item in items}  # Gemini leaves out a zero.
    if len(items) != count or by_index.keys() != set(range(count)):
        raise ValueError
    vectors = np.array([by_index[index] for index in range(count)], np.float32)
    if vectors.ndim != 2 or not np.isfinite(vectors).all():
        raise ValueError
    return vectors


def _is_over_quota(error: openai.APIStatusError) -> bool:
    """Tells whether the provider says that the request alone exceeds its tokens a minute."""
    found = TOKEN_QUOTA.search(error.message)
    return found is not None and int(found[2]) > int(found[1])


def _retry_seconds(error: openai.APIStatusError) -> float:
    for header, seconds in [("retry-after-ms", 0.001), ("retry-after", 1)]:
        with suppress(KeyError, ValueError):
            return min(3600, max(1, float(error.response.headers[header]) * seconds))
    return 30
