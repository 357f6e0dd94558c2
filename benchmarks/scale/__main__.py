import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg

from benchmarks import harness
from benchmarks.scale import corpus, plot, steps


def main() -> None:
    parser = harness.parser("The index on both databases, beside NumPy, Chroma and plain pgvector.")
    parser.add_argument("--postgres", required=True, help="a server where databases may be made")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--steps", nargs="+", choices=steps.ALL, default=steps.ALL)
    parser.add_argument("--plot", type=Path, help="draw the figures in this SVG file")
    arguments = parser.parse_args()
    if not (folder := arguments.keep):
        parser.error("Give --keep: building takes most of an hour, and about 25 GB.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "vectors.npy").exists():
        _apart(corpus.make, arguments.data, folder, max(*arguments.sizes, 1_000_000))
    figures: dict[int, dict[str, Any]] = {size: {} for size in arguments.sizes}
    for size, found in figures.items():
        url = _database(arguments.postgres, f"embedsite_scale_{size}")
        for name in arguments.steps:
            found[name] = _apart(steps.run, name, folder, size, url, found)
            print(f"{size:,} {name}: {json.dumps(_rounded(found[name]))}", flush=True)
    if arguments.plot:
        plot.draw(figures, arguments.plot)


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """Runs work in a new process, so that no contender has another's threads or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _database(server: str, name: str) -> str:
    with psycopg.connect(server, autocommit=True) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(server)._replace(path=f"/{name}").geturl()


def _rounded(figures: Any) -> Any:
    return json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 3))


if __name__ == "__main__":
    main()
