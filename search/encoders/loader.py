"""Builds the fastest encoder that agrees with stock sentence-transformers on this machine."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from core.arrays import Vectors
from search.encoders import devices, folders, stock
from search.encoders.local import LocalEncoder
from search.encoders.spec import Batch, ModelBroken, ModelSpec, Runtime

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

StockLoader = Callable[[], "SentenceTransformer"]
logger = logging.getLogger(__name__)

# Raise it whenever what is written to the cache changes.
CACHE_FORMAT = 1
# Tighter than the 0.999 that is promised for any text, because the samples are few.
AGREEMENT = 0.9995
SAMPLES = [
    "ok",
    "The parcel took nine days, and nobody answered my e-mails!",
    "Zweimal 12,50 € abgebucht; error E4012 भुगतान 👍",
    "I ordered a lamp in March and it came without a bulb, so I wrote to the shop. " * 3,
]


def stock_model(spec: ModelSpec, copies: Path) -> "SentenceTransformer":
    model = stock.load(folders.model_folder(spec, copies), spec.pooling)
    model.max_seq_length = spec.token_limit
    return model


def load(spec: ModelSpec, copies: Path, cache: Path, precision: str | None = None) -> LocalEncoder:
    """Loads an encoder. `cache` keeps a form that runs without torch, and can be deleted."""
    from tokenizers import Tokenizer

    model = partial(stock_model, spec, copies)
    folder = _prepared(spec, cache, model)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    reference = json.loads((folder / "reference.json").read_bytes())

    def encoder_on(runtime: Runtime) -> LocalEncoder:
        return LocalEncoder(spec, tokenizer, runtime, reference["pad"], reference["unknown"])

    def accurate_runtime(device: str) -> Runtime:
        for runtime in _runtimes(model, folder / "graph.xml", precision, device):
            if _agrees(encoder_on(runtime), reference["samples"], reference["vectors"]):
                return runtime
        raise ModelBroken(
            f"{spec.name} prepares its input in a way that Embedsite cannot reproduce."
        )

    runner = devices.CpuFallback(accurate_runtime)
    encoder = encoder_on(runner.model if runner.device == devices.CPU else GpuRuntime(runner))
    encoder.folder = folder
    return encoder


class GpuRuntime:
    """Runs batches on the GPU, and on the fastest CPU runtime once the GPU has failed."""

    def __init__(self, runner: devices.CpuFallback[Runtime]) -> None:
        self._runner = runner

    @property
    def label(self) -> str:
        return self._runner.model.label

    @property
    def batch_tokens(self) -> int:
        return self._runner.model.batch_tokens

    def run_one(self, batch: Batch) -> Vectors:
        return self._runner.run(lambda runtime: runtime.run_one(batch))

    def run_many(self, batches: Iterable[Batch]) -> list[Vectors]:
        kept = list(batches)  # The CPU may need them again.
        return self._runner.run(lambda runtime: runtime.run_many(kept))


def _runtimes(
    model: StockLoader, graph: Path, precision: str | None, device: str
) -> Iterator[Runtime]:
    """Yields the runtimes for a device, fastest first."""
    if device == devices.CPU and graph.exists():
        from search.encoders import openvino_runtime

        for choice in [precision] if precision else openvino_runtime.precisions():
            yield openvino_runtime.OpenVinoRuntime(graph, choice)
    from search.encoders.torch_runtime import TorchRuntime

    yield TorchRuntime(model(), device)


def _agrees(encoder: LocalEncoder, samples: list[str], expected: list[list[float]]) -> bool:
    label, name = encoder.runtime.label, encoder.spec.name
    try:
        vectors = encoder.short_queries(samples)
    except (RuntimeError, ValueError) as error:
        logger.warning("%s cannot run %s: %s", label, name, error)
        return False
    if (vectors * np.array(expected)).sum(axis=1).min() < AGREEMENT:
        logger.warning("%s is not accurate enough for %s.", label, name)
        return False
    return True


def cache_folder(spec: ModelSpec, cache: Path) -> Path:
    identity = repr((CACHE_FORMAT, spec, SAMPLES, version("openvino")))
    return cache / hashlib.sha256(identity.encode()).hexdigest()[:16]


def _prepared(spec: ModelSpec, cache: Path, model: StockLoader) -> Path:
    folder = cache_folder(spec, cache)
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "reference.json").exists():
            # Renamed when whole, so that a killed process leaves nothing that looks finished.
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _write(spec, model(), draft)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    return folder


def _write(spec: ModelSpec, model: "SentenceTransformer", folder: Path) -> None:
    from search.encoders import openvino_runtime

    rows = model.tokenizer([spec.query_prefix + text for text in SAMPLES])["input_ids"]
    samples = [
        text for text, row in zip(SAMPLES, rows, strict=True) if len(row) <= spec.token_limit
    ]
    vectors = model.encode(samples, prompt=spec.query_prefix, normalize_embeddings=True)
    reference = {
        "pad": model.tokenizer.pad_token_id or 0,
        "unknown": model.tokenizer.unk_token_id,
        "samples": samples,
        "vectors": vectors.tolist(),
    }
    (folder / "reference.json").write_text(json.dumps(reference), "utf-8")
    model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    try:
        graph = openvino_runtime.convert(model)
    except Exception as error:
        logger.warning("%s will run on torch, which is slower: %s", spec.name, error)
    else:
        openvino_runtime.save(graph, folder / "graph.xml")
