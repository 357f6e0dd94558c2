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
        if arguments.keep:  # For its prepared model.
            Path(folder, "model-cache").symlink_to(arguments.keep.resolve() / "model-cache")
        server = Server(Path(folder))
        with server:
            pass
        ours = harness.seconds(partial(_to_report, server, texts))
    theirs = harness.seconds(partial(harness.apart, _bertopic, texts))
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


def _bertopic(texts: list[str]) -> None:
    from bertopic import BERTopic

    vectors = harness.stock_model(harness.MINILM).encode(texts)
    assert len(BERTopic().fit(texts, vectors).get_topic_info()) > 1


if __name__ == "__main__":
    main()
