from argparse import Namespace
from pathlib import Path

from benchmarks import harness
from benchmarks.pages import calls, sites, soak, timing
from benchmarks.pages.sites import Site

STEPS = ["headline", "every", "soak"]


def main() -> None:
    parser = harness.parser("Times every page, API list and command while records keep arriving.")
    parser.add_argument("--postgres", help="a server where databases may be made")
    parser.add_argument("--earlier", type=Path, help="a checkout of version 0.2.0")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000, 200_000, 10**6])
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS)
    parser.add_argument("--only", default="", help="a pattern for the calls of the step `every`")
    parser.add_argument("--soak-seconds", type=float, default=600)
    arguments = parser.parse_args()
    if not arguments.keep:
        parser.error("Give --keep: building takes an hour, and about 25 GB.")
    asked, largest = calls.queries(arguments.data), max(arguments.sizes)
    built = {size: _build(arguments, size, size == largest) for size in arguments.sizes}
    every = {(size, name): site for size, own in built.items() for name, site in own.items()}
    if "headline" in arguments.steps:
        found = {key: timing.headline(site, asked, key[0]) for key, site in every.items()}
        stock = harness.apart(timing.stock_search, asked, largest)
        _print_table(found)
        print(f"Stock encoding and exact NumPy at {largest:,}: {stock:.1f} ms")
    ours = {key: site for key, site in every.items() if key[1] != "0.2.0"}
    if "every" in arguments.steps:
        only = arguments.only
        _print_table({key: timing.every_call(s, asked, key[0], only) for key, s in ours.items()})
    for (size, name), site in ours.items() if "soak" in arguments.steps else []:
        if size == largest:
            made, memory = soak.run(site, asked, size, arguments.soak_seconds)
            growth = max(memory[1:]) / memory[1] - 1
            print(f"{name}: {made:,} calls; MB {memory}; {growth:+.0%} after the first fifth")


def _build(arguments: Namespace, size: int, with_earlier: bool) -> dict[str, Site]:
    found = {"SQLite": (ours := Site(arguments.keep / f"sqlite-{size}"))}
    if not ours.is_built:
        harness.apart(sites.fill, ours, arguments.data, size)
    if arguments.postgres:
        url = harness.database(arguments.postgres, f"embedsite_pages_{size}")
        found["PostgreSQL"] = site = Site(arguments.keep / f"postgres-{size}", url)
        if not site.is_built:
            harness.apart(sites.restore, site, ours)
    if arguments.earlier and with_earlier:
        found["0.2.0"] = site = Site(arguments.keep / f"earlier-{size}", "", arguments.earlier)
        if not site.is_built:
            sites.copy_to_earlier(site, ours)
    return found


def _print_table(columns: dict[tuple[int, str], timing.Figures]) -> None:
    print("| Median ms |", *(f"{name}, {size:,} |" for size, name in columns))
    for call in next(iter(columns.values())):
        cells = (f"{own[call]:,.0f}" if call in own else "" for own in columns.values())
        print(f"| {call} |", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
