"""Measures a real server, on a copy where the measure changes its data."""

import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.scale.corpus import FILTERS, Corpus
from benchmarks.scale.indexes import folder_of, private_bytes
from benchmarks.server import Server

AS_PARAMETERS = FILTERS | {"0.1%": {"metadata.shop": "7"}}


def searches(corpus: Corpus, url: str) -> dict[str, float]:
    """Whole hybrid searches, each with a query that the server has not met."""
    fresh = iter(corpus.asked)
    with Server(folder_of(corpus, url), url) as server:
        return {
            keeps: statistics.median(server.timed(next(fresh), **filters) for _ in range(200))
            for keeps, filters in AS_PARAMETERS.items()
        }


def stock_encoding_ms(corpus: Corpus) -> float:
    model = harness.stock_model(harness.MINILM)
    times = [harness.seconds(partial(model.encode, text)) for text in corpus.asked[:200]]
    return 1000 * statistics.median(times)


def restarts(corpus: Corpus) -> dict[str, float]:
    def first_search(server: Server) -> None:
        with server:
            server.timed("my card has not arrived")

    with _copy(corpus, empty=True) as empty:
        servers = [Server(folder) for folder in [folder_of(corpus, ""), empty]]
        first_search(servers[1])
        times = harness.median_seconds(*(partial(first_search, s) for s in servers), rounds=5)
    return dict(zip(["full_s", "empty_s"], times, strict=True))


def under_import(corpus: Corpus, rows: int = 40_000) -> dict[str, float]:
    """Times a search every 50 ms, from the upload until the last record has been embedded."""
    chance = random.Random(0)
    lines = (" ".join(chance.sample(corpus.real, 2)).replace("\n", " ") for _ in range(rows))
    content = "\n".join(lines).encode()

    def paced() -> float:
        time.sleep(0.05)
        return server.timed(chance.choice(corpus.asked))

    with _copy(corpus) as folder, Server(folder) as server:
        idle, busy = [paced() for _ in range(320)][20:], []
        started, job = time.monotonic(), server.upload("more.txt", content)
        while (
            server.get(f"imports/{job}/")["state"] != "done"
            or server.get("search/", q="x")["pending"]
        ):
            busy += [paced() for _ in range(20)]
        pace = rows / (time.monotonic() - started)
    return {"idle_p95": _p95(idle), "busy_p95": _p95(busy), "rows_a_second": pace}


def soak(corpus: Corpus, seconds: float = 300) -> dict[str, object]:
    """Eight clients, with no pause. One call in five adds, changes or deletes a record."""

    def client(seed: int) -> int:
        chance, calls = random.Random(seed), 0
        own: list[int] = []
        while time.monotonic() < end:
            turn, calls = chance.randrange(15), calls + 1
            text = {"text": f"{chance.choice(corpus.asked)} {calls}"}
            if turn > 2:
                server.timed(
                    chance.choice(corpus.asked), **chance.choice([*AS_PARAMETERS.values()])
                )
            elif turn == 0 or not own:
                own.append(server.send("POST", "feedback/", text)["id"])
            elif turn == 1:
                server.send("PATCH", f"feedback/{chance.choice(own)}/", text)
            else:
                server.send("DELETE", f"feedback/{own.pop()}/")
        return calls

    with _copy(corpus) as folder, Server(folder) as server, ThreadPoolExecutor(8) as pool:
        end, memory = time.monotonic() + seconds, []
        calls = pool.map(client, range(8))  # Any error stops the benchmark.
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(private_bytes(server.process.pid) // 10**6)
        return {"calls": sum(calls), "megabytes": memory}


def _p95(times: list[float]) -> float:
    return float(np.percentile(times, 95))


@contextmanager
def _copy(corpus: Corpus, empty: bool = False) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=corpus.folder) as folder:
        skipped = shutil.ignore_patterns(*(["db.*", "index-cache"] if empty else []))
        shutil.copytree(folder_of(corpus, ""), folder, ignore=skipped, dirs_exist_ok=True)
        subprocess.run("sync", check=True)
        yield Path(folder)
