import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.scale import corpus, own_index, partitions, peers, plot, qdrant
from benchmarks.scale.corpus import Corpus

STEPS: dict[str, Callable[[Corpus], Any]] = {
    "embedsite": own_index.measure,
    "numpy": peers.numpy,
    "qdrant": qdrant.measure,
    "chroma": peers.chroma,
    "partitions": partitions.measure,
}


def main() -> None:
    parser = harness.parser("The index alone, beside NumPy, Qdrant Edge, Chroma and pgvector.")
    parser.add_argument("--postgres", help="a server where databases may be made, for pgvector")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--plot", type=Path, help="draw the figures in this SVG file")
    arguments = parser.parse_args()
    if not (folder := arguments.keep):
        parser.error("Give --keep: building the peers' indexes takes most of an hour.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "vectors.npy").exists():
        harness.apart(corpus.make, arguments.data, folder, max(*arguments.sizes, 1_000_000))
    figures: dict[int, dict[str, Any]] = {size: {} for size in arguments.sizes}
    for size, found in figures.items():
        steps = {name: STEPS[name] for name in arguments.steps}
        if arguments.postgres:
            url = harness.database(arguments.postgres, f"embedsite_scale_{size}")
            steps["pgvector"] = partial(peers.pgvector, url=url)
        for name, step in steps.items():
            found[name] = harness.apart(corpus.run, step, folder, size)
            print(f"{size:,} {name}: {json.dumps(_rounded(found[name]))}", flush=True)
    if arguments.plot:
        plot.draw(figures, arguments.plot)


def _rounded(figures: Any) -> Any:
    return json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 3))


if __name__ == "__main__":
    main()
