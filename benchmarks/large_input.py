"""Legal but large calls, beside an earlier release: how long others wait, and the memory taken.

While each call runs, another workspace stores a record and /healthz is asked, over and over.
"""

import os
import random
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import datasets, harness
from benchmarks.server import Server, run

RECORDS, CHARACTERS = 1_000, 100_000
A_CALL = 300  # 30 MB


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--earlier", type=Path, required=True, help="a checkout of that release")
    parser.add_argument("--redis", required=True, metavar="URL", help="one that no worker uses")
    arguments = parser.parse_args()
    reviews, chance = datasets.fabsa(arguments.data)[0], random.Random(0)
    texts = [
        " ".join(chance.choices(reviews, k=1_500)).encode("ascii", "ignore").decode()[:CHARACTERS]
        for _ in range(RECORDS + A_CALL)
    ]
    # With a broker and no worker, embedding takes none of the time.
    os.environ["REDIS_URL"] = arguments.redis
    for name, checkout in {"The earlier release": arguments.earlier, "Now": Path()}.items():
        folder = Path(tempfile.mkdtemp())
        with (server := Server(folder, checkout=checkout)):
            other = run(folder, "", checkout, "create_api_key", "--workspace", "other").strip()
            print(f"{name}:")
            _store(server, other, texts)
        with server:  # Started anew, since a process seldom gives memory back.
            listing = partial(server.get, "feedback/", page_size=1_000)
            _report(server, other, "Listing 1,000 such records", listing)
        shutil.rmtree(folder)


def _store(server: Server, other_key: str, texts: list[str]) -> None:
    def post(first_id: int, some: list[str]) -> None:
        records = [{"external_id": n, "text": text} for n, text in enumerate(some, first_id)]
        server.send("POST", "feedback/", records)

    _report(server, other_key, "Storing 30 MB", partial(post, 0, texts[:A_CALL]))
    _report(server, other_key, "Replacing it", partial(post, 0, texts[RECORDS:]))
    for start in range(A_CALL, RECORDS, A_CALL):
        post(start, texts[start:RECORDS][:A_CALL])


def _report(server: Server, other_key: str, name: str, call: Callable[[], object]) -> None:
    server.store_with(other_key, "Warming up")
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
    before, started = _memory(server, "VmRSS"), time.perf_counter()
    writes, checks = [0.0], [0.0]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(call)
        while not running.done():
            writes.append(harness.seconds(lambda: server.store_with(other_key, "Fine")))
            checks.append(harness.seconds(server.check_health))
            time.sleep(0.02)
        running.result()
    print(
        f"  {name}: {time.perf_counter() - started:.1f} s, "
        f"{_memory(server, 'VmHWM') - before} MiB more; the longest other write "
        f"{max(writes):.2f} s, and /healthz {max(checks):.2f} s"
    )


def _memory(server: Server, name: str) -> int:
    found = re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    return int(found[1]) // 1024 if found else 0


if __name__ == "__main__":
    main()
