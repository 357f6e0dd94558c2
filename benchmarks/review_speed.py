"""Whole searches of 100,000 reviews over HTTP, beside an earlier release on the same reviews.

The earlier release fills a site, and this one upgrades a copy of it, as a user's would be.
"""

import random
import shutil
import statistics
import time
from pathlib import Path

from benchmarks import datasets, harness
from benchmarks.server import Server, run


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--earlier", type=Path, required=True, help="a checkout of that release")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument(
        "--postgres", nargs=2, default=["", ""], metavar="URL", help="two empty databases"
    )
    arguments = parser.parse_args()
    if not arguments.keep:
        parser.error("Give --keep: building takes ten minutes.")
    earlier_url, url = arguments.postgres
    earlier, ours = (arguments.keep / f"{name}-{bool(url)}" for name in ["earlier", "ours"])
    texts, queries = datasets.fabsa(arguments.data)
    if not ours.exists():
        with Server(earlier, earlier_url, checkout=arguments.earlier) as server:
            reviews = _reviews(texts, arguments.size)
            for start in range(0, len(reviews), 1_000):
                server.send("POST", "feedback/", reviews[start : start + 1_000])
            _settle(server)
        backup = earlier.resolve() / "backup.zip"
        run(earlier, earlier_url, arguments.earlier, "backup", backup)
        shutil.copytree(earlier / "model-cache", ours / "model-cache")
        run(ours, url, Path(), "restore", backup)
        with Server(ours, url) as server:
            print(f"The upgrade took {harness.seconds(lambda: _settle(server)):.0f} s.")

    asked = [query.text for query in queries + datasets.oats_hotels(arguments.data)[1]]
    asked += [text for text, _ in datasets.topic_queries(datasets.banking77(arguments.data))]
    with Server(earlier, earlier_url, checkout=arguments.earlier) as old, Server(ours, url) as new:
        for server in [old, new]:
            _settle(server)
        for name, filters in {"No filter": {}, "A filter on rating": {"rating_max": 2}}.items():
            times = [[server.timed(query, **filters) for server in [old, new]] for query in asked]
            for part, rows in {"FABSA's queries": times[: len(queries)], "all": times}.items():
                before, now = map(statistics.median, zip(*rows, strict=True))
                print(
                    f"{name}, {part}: {now:.1f} ms against {before:.1f}, {now / before:.2f}×:",
                    harness.verdict(now <= 1.5 * before),
                )


def _reviews(texts: list[str], size: int) -> list[dict[str, object]]:
    """Real reviews, and copies that lose a fifth of their words, so that few statements repeat."""
    chance = random.Random(0)

    def varied(text: str) -> str:
        return " ".join(word for word in text.split() if chance.random() > 0.2) or text

    every = texts + [varied(chance.choice(texts)) for _ in range(size - len(texts))]
    return [{"text": text, "rating": chance.randint(1, 5)} for text in every[:size]]


def _settle(server: Server) -> None:
    """Waits until everything is embedded and analysed, and a search has loaded its parts."""
    while server.get("status/")["pending"] or not server.get("trend-runs/")["results"]:
        time.sleep(1)
    for query in ["helpful driver", "overcharged twise", "ticket prices"] * 5:
        server.timed(query)
    while not _is_idle(server):
        pass


def _is_idle(server: Server) -> bool:
    def cpu() -> int:
        return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]))

    before = cpu()
    time.sleep(5)
    return cpu() - before < 25


if __name__ == "__main__":
    main()
