"""From an upload of 20,000 reviews to a finished report, beside stock encoding and BERTopic.

Both start cold, in a new process with the model on disk. The reviews are FABSA's, and copies of
them that each lose a fifth of their words.
"""

import csv
import io
import random
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import datasets, harness
from benchmarks.server import Server

SIZE = 20_000


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    texts = _reviews(datasets.fabsa(arguments.data)[0])
    with tempfile.TemporaryDirectory() as folder:
        untimed, timed = Path(folder, "untimed"), Path(folder, "timed")
        _to_report(Server(untimed), texts[:1_000])  # Fetches and prepares the model.
        server = Server(timed)
        (untimed / "model-cache").rename(timed / "model-cache")
        with server:
            pass
        ours = harness.seconds(partial(_to_report, server, texts))
    started = time.time()
    theirs = harness.apart(_bertopic, texts) - started
    print(
        f"Embedsite {ours:.0f} s, stock encoding and BERTopic {theirs:.0f} s:",
        f"{theirs / ours:.2f}×, {harness.verdict(theirs / ours >= 5)}",
    )


def _reviews(texts: list[str]) -> list[str]:
    chance = random.Random(0)

    def varied(text: str) -> str:
        return " ".join(word for word in text.split() if chance.random() > 0.2) or text

    return texts + [varied(chance.choice(texts)) for _ in range(SIZE - len(texts))]


def _to_report(server: Server, texts: list[str]) -> None:
    csv.writer(file := io.StringIO()).writerows([("id", "text"), *enumerate(texts)])
    with server:
        server.upload("reviews.csv", file.getvalue().encode())
        while not any(run["state"] == "done" for run in server.get("theme-runs/")["results"]):
            time.sleep(0.25)
        assert server.get("status/")["embedded"] == len(texts)
        assert server.get("report/")["complaints"]


def _bertopic(texts: list[str]) -> float:
    """Returns when it finished. Its process lives on for minutes, waiting for idle workers."""
    from bertopic import BERTopic

    vectors = harness.stock_model(harness.MINILM).encode(texts)
    fitted = BERTopic().fit(texts, vectors)
    assert type(fitted.umap_model).__name__ == "UMAP", "BERTopic fell back to PCA"
    assert len(fitted.get_topic_info()) > 1
    return time.time()


if __name__ == "__main__":
    main()
