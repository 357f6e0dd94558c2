"""Asks a chat model one question at a time in the OpenAI protocol, until a deadline."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from time import monotonic

import openai

from search.encoders.protocol import Client
from search.encoders.providers import Provider
from search.encoders.spec import ModelError

CHECK_SECONDS = 0.5


class Chat(Client):
    """A hosted model's client, with its retries and its plain words for each failure."""

    def __init__(self, provider: Provider, model: str, seconds: float) -> None:
        super().__init__(provider, model, dimensions=None)
        self._deadline = monotonic() + seconds

    def ask(self, instructions: str, question: str, while_waiting: Callable[[], None]) -> str:
        """Returns the model's answer. Raises ModelError, or whatever `while_waiting` raises."""
        # The client's time-outs are for each read, so only a thread can bound the whole wait.
        answer: Future[str] = Future()

        def request() -> None:
            try:
                answer.set_result(self._request_answer(instructions, question))
            except Exception as error:
                answer.set_exception(error)

        if monotonic() < self._deadline:
            Thread(target=request, daemon=True).start()
        while (left := self._deadline - monotonic()) > 0:
            if wait([answer], min(left, CHECK_SECONDS)).done:
                return answer.result()
            while_waiting()
        raise ModelError(f"The provider '{self.provider.name}' did not answer in time.")

    def close(self) -> None:
        """Closes the connections, so that a request that was given up is not tried again."""
        self._batch_client.close()

    def _request_answer(self, instructions: str, question: str) -> str:
        try:
            # Nothing else is set, since each further parameter is refused by some model.
            completion = self._batch_client.chat.completions.create(
                model=self._request["model"],
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": question},
                ],
            )
            return str(completion.choices[0].message.content)
        except (openai.APIStatusError, openai.APIConnectionError) as error:
            raise self._explain(error) from None
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            who = f"The provider '{self.provider.name}'"
            raise ModelError(f"{who} answered with something other than a chat message.") from None
