"""Runs a local model on the CPU with OpenVINO."""

import threading
import time
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import openvino as ov

from core.arrays import Vectors
from search.encoders.spec import Batch

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# For so long after a query, batches leave a core free for the next one.
QUERY_PRIORITY_SECONDS = 2


def convert(model: "SentenceTransformer") -> Any:
    """Traces the torch model into a graph, since most models ship none."""
    import torch

    from search.encoders.torch_runtime import Pipeline

    example = model.preprocess(["one row is longer than the other", "padded"])
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return ov.convert_model(
            Pipeline(model).eval(),
            example_input=(example["input_ids"], example["attention_mask"]),
            input=[([-1, -1], ov.Type.i64)] * 2,
        )


def save(graph: Any, path: Path) -> None:
    ov.save_model(graph, path, compress_to_fp16=False)


def precisions() -> list[str]:
    """Lists the precisions that this CPU computes natively, fastest first."""
    has_bfloat16 = "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ["bf16", "f32"] if has_bfloat16 else ["f32"]


class OpenVinoRuntime:
    # Keeps a batch's activations in the CPU's cache; larger batches are slower.
    batch_tokens = 1024

    def __init__(self, graph: Path, precision: str) -> None:
        self.label = f"OpenVINO {precision}"
        self._precision = precision
        self._core = ov.Core()
        self._graph = self._core.read_model(graph)
        self._single = self._compile("LATENCY").create_infer_request()
        self._single_lock = threading.Lock()
        self._bulk_lock = threading.Lock()
        self._last_query = -float(QUERY_PRIORITY_SECONDS)

    def run_one(self, batch: Batch) -> Vectors:
        self._last_query = time.monotonic()
        with self._single_lock:
            vectors: Vectors = self._single.infer(batch)[0]
        return vectors

    def run_many(self, batches: Iterable[Batch]) -> list[Vectors]:
        results: dict[int, Vectors] = {}
        finished = threading.Condition()

        def keep(request: Any, position: int) -> None:
            with finished:
                results[position] = request.get_output_tensor(0).data.copy()
                finished.notify()

        def has_room() -> bool:
            is_wanted = time.monotonic() - self._last_query < QUERY_PRIORITY_SECONDS
            return not is_wanted or position - len(results) < max(len(queue) - 1, 1)

        with self._bulk_lock:
            queue = self._bulk
            queue.set_callback(keep)
            try:
                for position, batch in enumerate(batches):
                    with finished:
                        finished.wait_for(has_room, QUERY_PRIORITY_SECONDS)
                    queue.start_async(batch, position)
                queue.wait_all()
            except BaseException:
                # A queue keeps its errors, which would fail the next caller too.
                del self._bulk
                raise
        return [results[position] for position in range(len(results))]

    @cached_property
    def _bulk(self) -> Any:
        # One stream a core, compiled apart so that a query never queues behind a batch.
        cores = self._single.get_compiled_model().get_property("INFERENCE_NUM_THREADS")
        return ov.AsyncInferQueue(self._compile("THROUGHPUT", NUM_STREAMS=cores))

    def _compile(self, hint: str, **options: int) -> Any:
        config = {
            "PERFORMANCE_HINT": hint,
            "INFERENCE_PRECISION_HINT": self._precision,
            "ENABLE_CPU_PINNING": False,
        }
        return self._core.compile_model(self._graph, "CPU", config | options)
