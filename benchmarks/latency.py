"""A whole HTTP search, beside stock query encoding plus an exact NumPy scan; and its recall."""

import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np

from benchmarks import datasets, harness

FILTERS = {
    "no filter": {},
    "filter keeps 50%": {"source": "even"},
    "filter keeps 1%": {"category": "c7"},
    "filter keeps 0.1%": {"metadata.shop": "7"},
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    arguments = parser.parse_args()
    harness.start(arguments.keep)
    from search.models import Embedding
    from workspaces.models import ApiKey

    workspace = harness.workspace(
        f"latency-{arguments.records}", _records(arguments.data, arguments.records)
    )
    stored = Embedding.objects.filter(workspace=workspace).order_by("feedback")
    ids, blobs = zip(*stored.values_list("feedback", "vector"), strict=True)
    records = np.array(ids)
    corpus = np.frombuffer(b"".join(blobs), np.float32).reshape(len(records), -1)
    position = np.arange(len(records))
    masks = [position >= 0, position % 2 == 0, position % 100 == 7, position % 1000 == 7]
    model = harness.stock_model(harness.MINILM)
    queries = [text for text, _ in datasets.banking77(arguments.data, "test")]
    random.Random(0).shuffle(queries)
    fresh = iter(queries)

    def scan(vector: Any) -> object:
        return np.argpartition(-(corpus @ vector), 10)[:10]

    with _server() as connection:
        ask = partial(_search, connection, ApiKey(workspace=workspace).issue())
        ask(q="warm up")
        for (name, filters), mask in zip(FILTERS.items(), masks, strict=True):
            ours, encodings, scans, found = [], [], [], []
            for _ in range(5):
                batch = [next(fresh) for _ in range(40)]
                ours += [harness.seconds(partial(ask, q=text, **filters)) for text in batch]
                # Timed apart: taking turns, torch's and NumPy's threads would slow each other.
                time.sleep(0.5)
                encodings += [harness.seconds(partial(model.encode, text)) for text in batch]
                vectors = model.encode(batch)
                time.sleep(0.5)
                scans += [harness.seconds(partial(scan, vector)) for vector in vectors]
                time.sleep(0.5)
            for text, vector in zip(queries[-100:], model.encode(queries[-100:]), strict=True):
                exact = records[mask][np.argsort(-(corpus @ vector)[mask])[:10]]
                results = ask(q=text, mode="semantic", min_similarity=-1, **filters)
                found.append(np.isin(exact, [result["id"] for result in results]).mean())
            http = statistics.median(ours)
            script = statistics.median(encodings) + statistics.median(scans)
            print(
                f"{name}: HTTP {http * 1000:.1f} ms, unfiltered script {script * 1000:.1f} ms:",
                f"{http / script:.2f}×{'' if filters else ', ' + harness.verdict(http <= script)};",
                f"recall@10 {np.mean(found):.3f}, {harness.verdict(bool(np.mean(found) >= 0.99))}",
            )


def _records(data: Path, count: int) -> list[dict[str, Any]]:
    """Each joins a bank message to an assistant request, since no set at hand is this large."""
    banking, requests = datasets.banking77(data), datasets.clinc(data, "train")
    choose = random.Random(0).choice
    return [
        {
            "text": f"{choose(banking)[0]} {choose(requests)[0]}",
            "source": "odd" if number % 2 else "even",
            "category": f"c{number % 100}",
            "metadata": {"shop": number % 1000},
        }
        for number in range(count)
    ]


@contextmanager
def _server() -> Iterator[HTTPConnection]:
    command = [sys.executable, "-m", "embedsite", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://([\d.:]+)", line) for line in process.stdout or [])
            yield HTTPConnection(next(match[1] for match in addresses if match))
        finally:
            process.terminate()


def _search(connection: HTTPConnection, key: str, **query: object) -> list[dict[str, Any]]:
    headers = {"Authorization": f"Bearer {key}"}
    connection.request("GET", f"/api/v1/search/?{urlencode(query)}", headers=headers)
    results: list[dict[str, Any]] = json.load(connection.getresponse())["results"]
    return results


if __name__ == "__main__":
    main()
