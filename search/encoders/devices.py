"""Runs a model on the GPU while that works, and otherwise on the CPU."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Generic, TypeVar

CPU = "cpu"
Model = TypeVar("Model")
Result = TypeVar("Result")
logger = logging.getLogger(__name__)


def preferred() -> str:
    """Returns "cuda" if torch lists a GPU, which is no promise that it can use it."""
    if version("torch").endswith("+cpu"):  # Spares the seconds that importing torch takes.
        return CPU
    import torch

    return "cuda" if torch.cuda.is_available() else CPU


class CpuFallback(Generic[Model]):
    """Holds a model on the preferred device, and moves to the CPU at the GPU's first failure.

    The model is loaded afresh, because after some CUDA errors nothing can be copied back.
    """

    def __init__(self, load: Callable[[str], Model]) -> None:
        self._load = load
        self._lock = threading.Lock()
        self.device = preferred()
        try:
            self.model = load(self.device)
            return
        except Exception as error:
            if self.device == CPU:
                raise
            reason = _first_line(error)
        self._move_to_cpu(reason)

    def run(self, work: Callable[[Model], Result]) -> Result:
        """Calls `work` with the model, and again on the CPU if it fails on the GPU."""
        if self.device != CPU:
            try:
                return work(self.model)
            except RuntimeError as error:  # The base of torch's CUDA and out-of-memory errors.
                reason = _first_line(error)
            # Outside the handler, whose traceback would keep the GPU's memory in use.
            self._move_to_cpu(reason)
        return work(self.model)

    def _move_to_cpu(self, reason: str) -> None:
        import torch

        with self._lock:
            if self.device != CPU:
                logger.warning("The GPU cannot run a model, so the CPU will: %s", reason)
                self.model = self._load(CPU)
                self.device = CPU
                with suppress(RuntimeError):
                    torch.cuda.empty_cache()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
