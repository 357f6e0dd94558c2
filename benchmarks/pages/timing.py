"""Times calls to running servers, to which records keep arriving."""

import re
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from benchmarks import harness
from benchmarks.pages import calls
from benchmarks.pages.sites import Site
from benchmarks.server import Server, run

ARRIVALS_A_SECOND = 2
# The worker loads what it needs for the first arrivals.
WARM_UP_SECONDS = 10
# A call is repeated so often, or for so many seconds, and at least three times.
HEADLINE_REPEATS, OTHER_REPEATS = (41, 5), (3, 0)
Figures = dict[str, float]


def headline(site: Site, asked: list[str], size: int) -> Figures:
    """Returns the median milliseconds of each, and those of the first call for themes."""
    with site.server() as server:
        server.fetch(calls.API + "search/?q=late")
        found = {"Themes, first call": 1000 * harness.seconds(partial(server.get, "themes/"))}
        wanted = {name: calls.API + path for name, path in calls.HEADLINE.items()}
        if site.checkout != Path():
            wanted["Report"] = ""
        return found | _time_all(
            server, wanted, calls.values(asked, size, [0] * 10, 0), *HEADLINE_REPEATS
        )


def every_call(site: Site, asked: list[str], size: int, only: str) -> Figures:
    """Returns the median milliseconds of the other pages and API calls, and of the commands."""
    with site.server() as server:
        server.log_in()
        if not (topics := server.get("topics/")["results"]):
            topics = [server.send("POST", "topics/", {"name": "Slow", "q": "slow delivery"})]
        while server.get(f"topics/{topics[0]['id']}/")["counting"]:
            time.sleep(1)
        themes = [each["id"] for each in server.get("themes/")["results"]]
        values = calls.values(asked, size, themes, topics[0]["id"])
        wanted = {name: path for name, path in calls.addresses().items() if re.search(only, name)}
        found = _time_all(server, wanted, values, *OTHER_REPEATS)
    for command in filter(re.compile(only).search, calls.COMMANDS):
        given = next(values) | {"file": site.folder / "export.csv"}
        words = [unquote(word.format(**given)) for word in command.split()]
        found[command] = 1000 * harness.seconds(partial(run, *site, *words))
    return found


def stock_search(asked: list[str], size: int) -> float:
    """Returns the milliseconds of stock encoding and exact NumPy over one vector a record."""
    model = harness.stock_model(harness.MINILM)
    vectors = np.random.default_rng(0).random((size, 384), np.float32)

    def search(query: str) -> None:
        np.argpartition(vectors @ model.encode(query), -10)

    return 1000 * statistics.median(harness.seconds(partial(search, q)) for q in asked)


def _time_all(
    server: Server, wanted: dict[str, str], values: Iterator[Any], rounds: int, seconds: float
) -> Figures:
    """Gives the calls turns, so that the worker's busy spells fall on all alike."""
    times: dict[str, list[float]] = {name: [] for name in wanted}
    with _arriving(server):
        time.sleep(WARM_UP_SECONDS)
        for _ in range(rounds):
            for name, path in wanted.items():
                address = path.format(**next(values))
                if path and (len(times[name]) < 3 or sum(times[name]) < seconds):
                    times[name].append(harness.seconds(partial(server.fetch, address)))
    return {name: 1000 * statistics.median(own) for name, own in times.items() if own}


@contextmanager
def _arriving(server: Server) -> Iterator[None]:
    """Stores records meanwhile, and deletes them afterwards."""
    is_over, stored = threading.Event(), []
    # Like those that it has. A new subject would set off minutes of finding themes again.
    usual = server.get("feedback/", page_size=1_000)["results"]

    def store() -> None:
        for number, like in enumerate(cycle(usual)):
            if is_over.wait(1 / ARRIVALS_A_SECOND):
                return
            record = {name: like[name] for name in ["rating", "source", "category", "metadata"]}
            record |= {"text": f"{like['text']} {number}", "submitted_at": like["submitted_at"]}
            stored.append(server.send("POST", "feedback/", record)["id"])

    thread = threading.Thread(target=store)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
    for pk in stored:
        server.send("DELETE", f"feedback/{pk}/")
