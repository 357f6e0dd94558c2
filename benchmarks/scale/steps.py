from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.scale import indexes, peers, serving
from benchmarks.scale.corpus import Corpus

# Each takes the corpus, the address of its PostgreSQL database and the figures so far.
STEPS: dict[str, Callable[[Corpus, str, dict[str, Any]], Any]] = {
    "build-embedded": lambda corpus, url, _: indexes.build(corpus, ""),
    "build-postgres": lambda corpus, url, _: indexes.build(corpus, url),
    "build-chroma": lambda corpus, url, _: peers.build_chroma(corpus).count(),
    "build-pgvector": lambda corpus, url, _: peers.build_pgvector(corpus, url),
    "numpy": lambda corpus, url, _: peers.numpy(corpus),
    "embedded": lambda corpus, url, _: indexes.measure(corpus, ""),
    "chroma": lambda corpus, url, _: peers.chroma(corpus),
    "postgres": lambda corpus, url, _: indexes.measure(corpus, url),
    "pgvector": lambda corpus, url, _: peers.pgvector(corpus, url),
    "stock-encoding": lambda corpus, url, _: serving.stock_encoding_ms(corpus),
    "http-embedded": lambda corpus, url, _: serving.searches(corpus, ""),
    "http-postgres": lambda corpus, url, _: serving.searches(corpus, url),
    "restart": lambda corpus, url, _: serving.restarts(corpus),
    "import": lambda corpus, url, _: _if_largest(corpus, serving.under_import),
    "soak": lambda corpus, url, _: _if_largest(corpus, serving.soak),
}
ALL = list(STEPS)


def _if_largest(corpus: Corpus, measure: Callable[[Corpus], Any]) -> Any:
    return measure(corpus) if corpus.size >= 1_000_000 else None


def run(name: str, folder: Path, size: int, url: str, found: dict[str, Any]) -> Any:
    return STEPS[name](Corpus(folder, size), url, found)
